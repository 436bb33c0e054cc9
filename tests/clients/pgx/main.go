// Usage: reader URL ENDLESS_QUERY URL_WITH_TLS
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var ctx = context.Background()

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func sqlstate(err error) string {
	var refusal *pgconn.PgError
	if errors.As(err, &refusal) {
		return refusal.Code
	}
	return fmt.Sprint(err)
}

func readTypes(conn *pgx.Conn, mode pgx.QueryExecMode) {
	var (
		id                         int64
		parcels                    int16
		isSplit                    bool
		weight                     float64
		total, client, size, token string
		due, placedAt              time.Time
		handling                   time.Duration
		label                      []byte
		codes                      []*int32
		document                   map[string]string
	)
	row := conn.QueryRow(ctx, "SELECT * FROM order_details WHERE id = $1 AND placed_at < $2", mode, 2, time.Unix(2e9, 0))
	check(row.Scan(&id, &parcels, &isSplit, &total, &weight, &client, &size, &due, &placedAt, &handling, &token, &label,
		&codes, &document))
	fmt.Println(mode.String()+":", id, parcels, isSplit, total, weight, client, size, due.Format("2006-01-02"),
		placedAt.UTC().Format(time.RFC3339Nano), handling, token, fmt.Sprintf("%x", label),
		string(must(json.Marshal(codes))), document)
}

func readBatch(conn *pgx.Conn) {
	tx := must(conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}))
	batch := &pgx.Batch{}
	batch.Queue("SELECT id FROM order_list WHERE id = ANY($1) ORDER BY id", []int32{3, 1, 7})
	batch.Queue("SELECT count(*) FROM order_list")
	results := tx.SendBatch(ctx, batch)
	ids := must(pgx.CollectRows(must(results.Query()), pgx.RowTo[int32]))
	var count int
	check(results.QueryRow().Scan(&count))
	check(results.Close())
	check(tx.Commit(ctx))
	fmt.Println("batch:", ids, count)
}

func cancel(conn *pgx.Conn, endless string) error {
	must(conn.Exec(ctx, "SET statement_timeout = 0"))
	done := make(chan error)
	go func() {
		_, err := conn.Exec(ctx, endless)
		done <- err
	}()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(100 * time.Millisecond):
			check(conn.PgConn().CancelRequest(ctx))
		}
	}
}

func main() {
	conn := must(pgx.Connect(ctx, os.Args[1]))
	check(conn.Ping(ctx))
	for mode := pgx.QueryExecModeCacheStatement; mode <= pgx.QueryExecModeSimpleProtocol; mode++ {
		readTypes(conn, mode)
	}
	readBatch(conn)
	_, err := conn.Exec(ctx, "DELETE FROM order_list WHERE id = $1", 1)
	fmt.Println("write:", sqlstate(err))
	fmt.Println("cancel:", sqlstate(cancel(conn, os.Args[2])))

	var user string
	check(must(pgx.Connect(ctx, os.Args[3])).QueryRow(ctx, "SELECT current_user").Scan(&user))
	fmt.Println("tls:", user)
}

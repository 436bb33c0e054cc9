import java.sql.*;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.*;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.postgresql.util.PGInterval;

/** Usage: Reader URL ENDLESS_QUERY URL_WITH_TLS */
public class Reader {
  public static void main(String[] arguments) throws SQLException {
    try (Connection connection = DriverManager.getConnection(arguments[0])) {
      readTypes(connection);
      readInTransaction(connection);
      System.out.println("write: " + failureOf(connection, "DELETE FROM order_list"));
      System.out.println("timeout: " + failureOf(connection, arguments[1]));
      System.out.println("valid: " + connection.isValid(60));
      readCatalog(connection.getMetaData());
    }
    try (Connection secure = DriverManager.getConnection(arguments[2])) {
      System.out.println("tls: " + list(secure.createStatement().executeQuery("SELECT current_user"), "current_user"));
    }
  }

  static void readTypes(Connection connection) throws SQLException {
    PreparedStatement query = connection.prepareStatement("SELECT * FROM order_details WHERE id = ? AND due >= ?");
    // After five runs the driver names the statement and asks for binary results, which must read the same.
    Set<String> rows = new TreeSet<>();
    for (int run = 0; run < 8; run++) {
      query.setLong(1, 2);
      query.setObject(2, LocalDate.of(2024, 1, 1));
      ResultSet row = query.executeQuery();
      row.next();
      PGInterval handling = (PGInterval) row.getObject(10);
      rows.add(
          Stream.of(
                  row.getLong(1), row.getShort(2), row.getBoolean(3), row.getBigDecimal(4), row.getDouble(5),
                  row.getString(6), row.getString(7), row.getObject(8, LocalDate.class),
                  row.getObject(9, OffsetDateTime.class).toInstant(),
                  handling.getHours() * 3600 + handling.getMinutes() * 60, row.getObject(11, UUID.class),
                  Arrays.toString(row.getBytes(12)), Arrays.toString((Object[]) row.getArray(13).getArray()),
                  row.getObject(14))
              .map(String::valueOf)
              .collect(Collectors.joining("|")));
    }
    System.out.println("rows: " + rows);
    ResultSetMetaData result = query.getMetaData();
    System.out.printf("result: %s %s %d %d%n",
        result.getColumnName(4), result.getColumnTypeName(4), result.getPrecision(4), result.getScale(4));
    PreparedStatement byKey = connection.prepareStatement("SELECT * FROM order_list WHERE id = ?");
    System.out.println("parameter: " + byKey.getParameterMetaData().getParameterTypeName(1));
    PreparedStatement byKeys = connection.prepareStatement("SELECT id FROM order_list WHERE id = ANY(?) ORDER BY id");
    byKeys.setArray(1, connection.createArrayOf("int4", new Integer[] {3, 1, 7}));
    System.out.println("keys: " + list(byKeys.executeQuery(), "id"));
  }

  static void readInTransaction(Connection connection) throws SQLException {
    connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
    connection.setReadOnly(true);
    connection.setAutoCommit(false);
    Statement statement = connection.createStatement();
    statement.setFetchSize(2);
    System.out.println("fetched: " + list(statement.executeQuery("SELECT id FROM order_list ORDER BY id"), "id"));
    connection.setAutoCommit(true);
  }

  static void readCatalog(DatabaseMetaData catalog) throws SQLException {
    System.out.println("product: " + catalog.getDatabaseProductName() + " " + catalog.getDatabaseMajorVersion());
    System.out.println("schemas: " + list(catalog.getSchemas(null, "pub%"), "TABLE_SCHEM"));
    String[] kinds = {"MATERIALIZED VIEW"};
    System.out.println("views: " + list(catalog.getTables(null, "public", "order%", kinds), "TABLE_NAME"));
    ResultSet columns = catalog.getColumns(null, "public", "order_list", "%");
    System.out.println("columns: " + list(columns, "COLUMN_NAME", "TYPE_NAME"));
    ResultSet indexes = catalog.getIndexInfo(null, "public", "order_list", false, false);
    System.out.println("indexes: " + list(indexes, "INDEX_NAME", "COLUMN_NAME"));
    System.out.println("primary keys: " + list(catalog.getPrimaryKeys(null, "public", "order_list"), "COLUMN_NAME"));
  }

  static String failureOf(Connection connection, String sql) {
    try (Statement statement = connection.createStatement()) {
      statement.setQueryTimeout(sql.startsWith("SELECT") ? 1 : 0);
      statement.execute(sql);
      return "none";
    } catch (SQLException failure) {
      return failure.getSQLState();
    }
  }

  static List<String> list(ResultSet rows, String... columns) throws SQLException {
    List<String> lines = new ArrayList<>();
    while (rows.next()) {
      StringJoiner line = new StringJoiner(" ");
      for (String column : columns) line.add(rows.getString(column));
      lines.add(line.toString());
    }
    return lines;
  }
}

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * order_summary by hand in Kafka Streams. Usage: run DIR BROKERS TOPIC RECORDS [SETTING=VALUE...] | dump DIR
 *
 * <p>An order is one value: entries of (table, id, length, the columns that the view reads). An event splices one
 * entry, so nothing is deserialized and redelivery is harmless. The summary is folded from that value when read.
 */
public final class StreamsPeer implements Processor<byte[], byte[], Void, Void> {
  private static final byte ORDER = 0, VOLUME = 1, INVOICE = 2, HISTORY = 3;
  private static final int HEADER = 1 + 8 + 2;
  private static final JsonFactory JSON = new JsonFactory();
  private static final AtomicLong remaining = new AtomicLong(), first = new AtomicLong();
  private static final CountDownLatch done = new CountDownLatch(1);

  private final ByteBuffer entry = ByteBuffer.allocate(4096);
  private KeyValueStore<byte[], byte[]> store;
  private long id, number;
  private String orderNumber, state;

  @Override
  public void init(ProcessorContext<Void, Void> context) {
    store = context.getStateStore("orders");
  }

  @Override
  public void process(Record<byte[], byte[]> record) {
    if (first.get() == 0) first.compareAndSet(0, System.nanoTime());
    if (record.value() != null) {
      try (JsonParser json = JSON.createParser(record.value())) {
        apply(record.key(), json);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    if (remaining.decrementAndGet() == 0) done.countDown();
  }

  /** Stops at source.table: a null `after` already tells a delete, so the rest is never parsed. */
  private void apply(byte[] key, JsonParser json) throws IOException {
    boolean present = false;
    json.nextToken();
    for (String field; !"source".equals(field = json.nextFieldName()); ) {
      if (json.nextToken() != JsonToken.START_OBJECT) continue;
      present = field.equals("after");
      readRow(json, present);
    }
    json.nextToken();
    while (!"table".equals(json.nextFieldName())) json.nextToken();
    byte table = switch (json.nextTextValue()) {
      case "orders" -> ORDER;
      case "volumes" -> VOLUME;
      case "invoices_cdc" -> INVOICE;
      case "status_history_cdc" -> HISTORY;
      default -> throw new IOException("unknown table");
    };
    entry.clear();
    if (present) {
      entry.put(table).putLong(id).putShort((short) 0).putLong(number);
      if (table == ORDER) putText(orderNumber);
      if (table == ORDER || table == HISTORY) putText(state);
      entry.putShort(HEADER - 2, (short) (entry.position() - HEADER));
    }
    splice(key, table);
  }

  /** Each table gives the view one number, so one field holds whichever came. */
  private void readRow(JsonParser json, boolean after) throws IOException {
    for (String column; (column = json.nextFieldName()) != null; ) {
      json.nextToken();
      if (!after && !column.equals("id")) continue;
      switch (column) {
        case "id" -> id = json.getLongValue();
        case "client_id" -> number = json.getLongValue();
        case "weight_kg", "total" -> number = new BigInteger(json.getBinaryValue()).longValue();
        case "event_at" -> number = micros(json.getText());
        case "order_number" -> orderNumber = json.getText();
        case "status", "state" -> state = json.getText();
        default -> {}
      }
    }
  }

  /** Debezium's fixed form, read by position because Instant.parse costs as much as the JSON. */
  private static long micros(String iso) {
    long day = LocalDate.of(digits(iso, 0, 4), digits(iso, 5, 7), digits(iso, 8, 10)).toEpochDay();
    long second = day * 86400 + digits(iso, 11, 13) * 3600 + digits(iso, 14, 16) * 60 + digits(iso, 17, 19);
    return second * 1_000_000 + digits(iso, 20, 26);
  }

  private static int digits(String text, int from, int to) {
    return Integer.parseInt(text, from, to, 10);
  }

  private void splice(byte[] key, byte table) {
    byte[] stored = store.get(key), old = stored == null ? new byte[0] : stored;
    ByteBuffer entries = ByteBuffer.wrap(old);
    int from = 0;
    while (from < old.length && (old[from] != table || entries.getLong(from + 1) != id)) from = end(entries, from);
    int to = from < old.length ? end(entries, from) : from, length = entry.position();
    if (Arrays.equals(old, from, to, entry.array(), 0, length)) return; // only unread columns changed
    byte[] next = ByteBuffer.allocate(old.length - (to - from) + length)
        .put(old, 0, from).put(entry.array(), 0, length).put(old, to, old.length - to).array();
    store.put(key, next.length == 0 ? null : next);
  }

  private static int end(ByteBuffer entries, int start) {
    return start + HEADER + entries.getShort(start + HEADER - 2);
  }

  private void putText(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    entry.putShort((short) bytes.length).put(bytes);
  }

  private static String getText(ByteBuffer entries) {
    byte[] bytes = new byte[entries.getShort()];
    entries.get(bytes);
    return new String(bytes, StandardCharsets.UTF_8);
  }

  private static String summary(byte[] value) {
    long order = 0, client = 0, volumes = 0, grams = 0, invoices = 0, cents = 0, lastAt = Long.MIN_VALUE, lastId = 0;
    String orderNumber = null, status = null, lastState = null;
    for (ByteBuffer entries = ByteBuffer.wrap(value); entries.hasRemaining(); ) {
      byte table = entries.get();
      long id = entries.getLong();
      entries.getShort();
      long number = entries.getLong();
      switch (table) {
        case ORDER -> { order = id; client = number; orderNumber = getText(entries); status = getText(entries); }
        case VOLUME -> { volumes++; grams += number; }
        case INVOICE -> { invoices++; cents += number; }
        default -> {
          String state = getText(entries);
          if (number > lastAt || number == lastAt && id > lastId) { lastAt = number; lastId = id; lastState = state; }
        }
      }
    }
    if (orderNumber == null) return null;
    return Rows.json(order, orderNumber, (int) client, status, volumes == 0 ? null : volumes,
        volumes == 0 ? null : BigDecimal.valueOf(grams, 3), invoices == 0 ? null : BigDecimal.valueOf(cents, 2),
        lastState, lastState == null ? null : Instant.ofEpochSecond(lastAt / 1_000_000, lastAt % 1_000_000 * 1000));
  }

  public static void main(String[] args) throws Exception {
    if (args[0].equals("dump")) {
      Rows.dump(Path.of(args[1]), StreamsPeer::summary);
      return;
    }
    remaining.set(Long.parseLong(args[4]));
    Properties settings = new Properties();
    settings.put("application.id", "scratch-" + System.nanoTime());
    settings.put("state.dir", args[1]);
    settings.put("bootstrap.servers", args[2]);
    settings.put("num.stream.threads", "2");
    settings.put("statestore.cache.max.bytes", "50331648"); // holds the active orders; more crowds the heap
    settings.put("max.partition.fetch.bytes", "262144");
    settings.put("receive.buffer.bytes", "-1");
    settings.put("producer.batch.size", "262144");
    settings.put("topic.min.compaction.lag.ms", "3600000"); // or the broker would compact the changelog on the same cores
    for (int i = 5; i < args.length; i++) settings.put(args[i].split("=")[0], args[i].split("=")[1]);

    var orders = Stores.keyValueStoreBuilder(
        Stores.persistentKeyValueStore("orders"), Serdes.ByteArray(), Serdes.ByteArray()).withCachingEnabled();
    Topology topology = new Topology()
        .addSource("events", Serdes.ByteArray().deserializer(), Serdes.ByteArray().deserializer(), args[3])
        .addProcessor("apply", StreamsPeer::new, "events")
        .addStateStore(orders, "apply");
    try (KafkaStreams streams = new KafkaStreams(topology, settings)) {
      streams.setStateListener((now, before) -> { if (now == KafkaStreams.State.ERROR) done.countDown(); });
      streams.start();
      done.await();
    } // closing flushes the cache and commits, which is part of the work
    if (remaining.get() > 0) System.exit(1);
    System.out.println("{\"span\":" + (System.nanoTime() - first.get()) / 1e9 + "}");
  }
}

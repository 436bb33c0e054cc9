#include "service/cli/settings.h"

#include <gtest/gtest.h>

#include <array>
#include <functional>

namespace viewkeeper {
namespace {

using Strings = std::vector<std::string>;

constexpr Setting kData{.name = "data", .value_name = "DIR", .is_path = true};
constexpr Setting kMemory{.name = "memory", .default_value = "1MiB"};
constexpr Setting kTopics{.name = "topics", .kind = Setting::Kind::kList};
constexpr Setting kKafka{.name = "kafka", .value_name = "KEY=VALUE", .kind = Setting::Kind::kPairs};
constexpr Setting kUntil{.name = "until-caught-up", .kind = Setting::Kind::kSwitch};
constexpr std::array kKnown = {&kData, &kMemory, &kTopics, &kKafka, &kUntil};

Settings FromFile(std::string_view text) {
  Settings settings;
  settings.SetFromFile(kKnown, "etc/viewkeeper.toml", text);
  return settings;
}

std::string UsageErrorOf(const std::function<void()>& body) {
  const Status status = Catch(body);
  return !status.ok() && status.error().sqlstate == kUsageError ? status.error().ToString() : "no usage error";
}

TEST(SettingsTest, ReadsAFileAsEditorsSaveIt) {
  const Settings settings = FromFile(
      "\xEF\xBB\xBF"
      "data = 'dados/é'\r\ntopics = 'a, ^b{1,2}'\r\nuntil_caught_up = true\r\n"
      "[kafka]\r\nsasl.username = 'u'\r\n'fetch.wait.max.ms' = 5\r\n");
  EXPECT_EQ(settings.Text(kData), "etc/dados/é");
  EXPECT_EQ(settings.List(kTopics), (Strings{"a", "^b{1,2}"}));
  EXPECT_TRUE(settings.Switch(kUntil));
  EXPECT_EQ(settings.Pairs(kKafka),
            (std::map<std::string, std::string>{{"sasl.username", "u"}, {"fetch.wait.max.ms", "5"}}));
  EXPECT_EQ(FromFile("data = '/var/x'").Text(kData), "/var/x");
}

TEST(SettingsTest, LaterSourcesReplaceListsAndMergePairs) {
  Settings settings = FromFile("topics = ['a', 'b']\nuntil-caught-up = true\ndata = 'd'\nkafka = {x = '1', y = '1'}");
  const std::array<const char*, 7> environment = {
      "VIEWKEEPER_TOPICS=c,d",       "VIEWKEEPER_UNTIL_CAUGHT_UP=0",       "VIEWKEEPER_DATA=",
      "VIEWKEEPER_KAFKA=y=2,3\nz=2", "VIEWKEEPER_KAFKA_SASL_PASSWORD=p=q", "VIEWKEEPER_PORT=tcp://x"};
  settings.SetFromEnvironment(kKnown, environment.data());
  settings.Set(kKafka, {"z=4"}, "--kafka", true);
  EXPECT_EQ(settings.List(kTopics), (Strings{"c", "d"}));
  EXPECT_FALSE(settings.Switch(kUntil));
  EXPECT_EQ(settings.Text(kData), "etc/d");
  EXPECT_EQ(settings.Pairs(kKafka),
            (std::map<std::string, std::string>{{"x", "1"}, {"y", "2,3"}, {"z", "4"}, {"sasl.password", "p=q"}}));
}

TEST(SettingsTest, ReadsSizes) {
  EXPECT_EQ(Settings().Bytes(kMemory), 1 << 20);
  for (const auto& [text, bytes] : std::map<std::string, uint64_t>{
           {"4096", 4096}, {"'512 MB'", 512 << 20}, {"'64Mi'", 64 << 20}, {"'1.5g'", 1536 << 20}, {"'7B'", 7}}) {
    EXPECT_EQ(FromFile("memory = " + text).Bytes(kMemory), bytes) << text;
  }
  for (const std::string text : {"'lots'", "'-1G'", "'5 miles'", "'1e30'", "'nan'", "'G'"}) {
    EXPECT_NE(UsageErrorOf([&] { FromFile("memory = " + text).Bytes(kMemory); }).find(":1:1: \""), std::string::npos)
        << text;
  }
}

TEST(SettingsTest, ErrorsNameThePlaceAndTheCure) {
  EXPECT_EQ(UsageErrorOf([] { FromFile("\ntopic = 'a'"); }),
            "etc/viewkeeper.toml:2:1: there is no setting topic\nhint: did you mean topics?");
  EXPECT_EQ(UsageErrorOf([] { FromFile("data = ['a']"); }), "etc/viewkeeper.toml:1:1: data must be a string");
  EXPECT_EQ(UsageErrorOf([] { Settings().Text(kData); }),
            "--data is needed\nhint: pass --data DIR, or set `data` in viewkeeper.toml or VIEWKEEPER_DATA");
}

TEST(SettingsTest, ErrorsShowNoSecret) {
  EXPECT_EQ(UsageErrorOf([] { Settings().Set(kKafka, {"hunter2"}, "--kafka", true); }),
            "--kafka: kafka takes KEY=VALUE");
  const std::string message = UsageErrorOf([] { FromFile("[kafka]\nsasl.password = 12hunter2"); });
  EXPECT_TRUE(message.starts_with("etc/viewkeeper.toml:2:")) << message;
  EXPECT_EQ(message.find("12h"), std::string::npos) << message;
}

}  // namespace
}  // namespace viewkeeper

#pragma once

#include <memory>

#include "service/cli/common_settings.h"
#include "service/pgwire/pg_server.h"

namespace viewkeeper {

namespace setting {
extern const Setting kPgListen;
}  // namespace setting

SettingList PgSettings();

// Null unless --pg-listen is given. Throws a Failure.
std::unique_ptr<PgServer> ListenForPg(const Settings& settings, const Access& access);

}  // namespace viewkeeper

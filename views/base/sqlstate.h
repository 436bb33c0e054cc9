#pragma once

#include <string_view>

// PostgreSQL's error codes for the faults that several folders raise or tell apart.
namespace viewkeeper::sqlstate {

inline constexpr std::string_view kProtocolViolation = "08P01";
inline constexpr std::string_view kNotSupported = "0A000";
inline constexpr std::string_view kCardinality = "21000";
inline constexpr std::string_view kBadData = "22000";
inline constexpr std::string_view kNullNotAllowed = "22004";
inline constexpr std::string_view kBadEncoding = "22021";
inline constexpr std::string_view kBadParameter = "22023";
inline constexpr std::string_view kBadArraySubscript = "2202E";
inline constexpr std::string_view kNotOneJsonItem = "22038";
inline constexpr std::string_view kUniqueViolation = "23505";
inline constexpr std::string_view kNotAuthorized = "28000";
inline constexpr std::string_view kNoPrivilege = "42501";
inline constexpr std::string_view kSyntaxError = "42601";
inline constexpr std::string_view kDuplicateColumn = "42701";
inline constexpr std::string_view kUndefinedColumn = "42703";
inline constexpr std::string_view kUndefinedObject = "42704";
inline constexpr std::string_view kAmbiguousFunction = "42725";
inline constexpr std::string_view kTypeMismatch = "42804";
inline constexpr std::string_view kWrongObjectType = "42809";
inline constexpr std::string_view kCannotCast = "42846";
inline constexpr std::string_view kUndefinedFunction = "42883";
inline constexpr std::string_view kUndefinedTable = "42P01";
inline constexpr std::string_view kUndefinedParameter = "42P02";
inline constexpr std::string_view kOutOfResources = "53000";
inline constexpr std::string_view kTooManyConnections = "53300";
inline constexpr std::string_view kLimitExceeded = "54000";
inline constexpr std::string_view kTooManyArguments = "54023";
inline constexpr std::string_view kWrongState = "55000";
inline constexpr std::string_view kCancelled = "57014";
inline constexpr std::string_view kIo = "58030";
inline constexpr std::string_view kTooOld = "72000";
inline constexpr std::string_view kCorruption = "XX001";

}  // namespace viewkeeper::sqlstate

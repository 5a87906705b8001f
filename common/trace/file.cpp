#include "trace/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <type_traits>
#include <utility>

#include "base/files.hpp"
#include "base/json.hpp"

namespace lab::trace {
namespace {

using Json = nlohmann::json;

constexpr int format_version = 1;

// The names of the enumerators, in their order. These are constants because a trace may be written during exit.
constexpr auto names(Action /*tag*/) {
  return std::array{"enqueue",        "blocking_copy", "launch_graph", "record_event", "wait_event", "sync_stream",
                    "sync_event",     "sync_device",   "query",        "allocate",     "free",  //
                    "allocate_async", "free_async",    "pin",          "unpin",        "other"};
}
constexpr auto names(Kind /*tag*/) {
  return std::array{"upload", "download", "device_copy", "memset", "kernel", "host_function"};
}
constexpr auto names(Ending /*tag*/) { return ending_names; }
static_assert(names(Action{}).size() == static_cast<std::size_t>(Action::other) + 1);

// The keys of each record, listed once for both writing and reading.
#define FIELD(member) visit(#member, &Record::member)
template <class Record, class Visit>
void for_each_field(Visit visit) {
  if constexpr (std::is_same_v<Record, Site>) {
    FIELD(file), FIELD(line);
  } else if constexpr (std::is_same_v<Record, Range>) {
    FIELD(begin), FIELD(end);
  } else if constexpr (std::is_same_v<Record, Stream>) {
    FIELD(id), FIELD(blocking), FIELD(priority), FIELD(device);
  } else if constexpr (std::is_same_v<Record, Frame>) {
    FIELD(site), FIELD(function);
  } else if constexpr (std::is_same_v<Record, ThreadOrder>) {
    FIELD(thread), FIELD(before_call), FIELD(follows), FIELD(after_call), FIELD(start_us), FIELD(end_us);
  } else if constexpr (std::is_same_v<Record, NamedRange>) {
    FIELD(name), FIELD(thread), FIELD(start_us), FIELD(end_us);
  } else if constexpr (std::is_same_v<Record, PageFaults>) {
    FIELD(kind), FIELD(stream), FIELD(site), FIELD(bytes), FIELD(start_us), FIELD(end_us);
  } else if constexpr (std::is_same_v<Record, Call>) {
    FIELD(action), FIELD(name), FIELD(site), FIELD(stream), FIELD(event), FIELD(memory), FIELD(start_us), FIELD(end_us);
    FIELD(recorder_us), FIELD(thread), FIELD(stack), FIELD(error), FIELD(loading_us);
  } else if constexpr (std::is_same_v<Record, FailureDetails>) {
    FIELD(call), FIELD(reason), FIELD(kernel), FIELD(next_call);
  } else if constexpr (std::is_same_v<Record, ClockRead>) {
    FIELD(before_call), FIELD(thread), FIELD(stack), FIELD(at_us), FIELD(count);
  } else if constexpr (std::is_same_v<Record, ElapsedTime>) {
    FIELD(before_call), FIELD(thread), FIELD(stack), FIELD(start), FIELD(stop), FIELD(ms);
  } else if constexpr (std::is_same_v<Record, Shape>) {
    FIELD(blocks), FIELD(threads_per_block), FIELD(shared_bytes);
  } else if constexpr (std::is_same_v<Record, Operation>) {
    FIELD(kind), FIELD(call), FIELD(stream), FIELD(name), FIELD(bytes), FIELD(pageable), FIELD(shape), FIELD(estimated);
    FIELD(after), FIELD(touches_known), FIELD(reads), FIELD(writes), FIELD(start_us), FIELD(end_us), FIELD(sampled);
    FIELD(unfinished), FIELD(alone_us), FIELD(share), FIELD(atomics), FIELD(fingerprint);
  } else if constexpr (std::is_same_v<Record, HostAccess>) {
    FIELD(before_call), FIELD(write), FIELD(range), FIELD(thread), FIELD(stack);
  } else if constexpr (std::is_same_v<Record, Access>) {
    FIELD(what), FIELD(site), FIELD(write), FIELD(stack);
  } else if constexpr (std::is_same_v<Record, Race>) {
    FIELD(first), FIELD(second), FIELD(fix), FIELD(count);
  } else if constexpr (std::is_same_v<Record, Device>) {
    FIELD(name), FIELD(simulated), FIELD(copy_engines), FIELD(multiprocessors), FIELD(threads_per_multiprocessor);
    FIELD(compute_major);
  } else if constexpr (std::is_same_v<Record, Environment>) {
    FIELD(launch_blocking), FIELD(max_connections);
  } else {
    FIELD(device), FIELD(environment), FIELD(ending), FIELD(ending_message), FIELD(ending_site), FIELD(streams);
    FIELD(races_checked), FIELD(races), FIELD(host_accesses_known), FIELD(host_accesses), FIELD(calls);
    FIELD(operations), FIELD(stacks), FIELD(thread_orders), FIELD(ranges), FIELD(notes), FIELD(page_faults);
    FIELD(is_excerpt), FIELD(clock_reads_known), FIELD(clock_reads), FIELD(elapsed_times), FIELD(failures);
    FIELD(host_function_calls), FIELD(imported), FIELD(framework), FIELD(untimed), FIELD(partly_watched);
  }
}
#undef FIELD

template <class T>
concept Text = std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>;

template <class T>
concept List = std::is_same_v<T, std::vector<typename T::value_type>>;

/// Whether a field may be left out, because reading starts from `initial` anyway.
template <class T>
bool is_unchanged(const T& value, const T& initial) {
  if constexpr (std::is_enum_v<T>) {
    return false;
  } else if constexpr (List<T>) {
    return value.empty();
  } else if constexpr (std::is_arithmetic_v<T> || Text<T>) {
    return value == initial;
  } else {
    bool same = true;
    for_each_field<T>([&](const char*, auto member) { same = same && is_unchanged(value.*member, initial.*member); });
    return same;
  }
}

/// Appends text directly: a document of a million operations would take gigabytes.
template <class T>
void encode(const T& value, std::string& out) {
  if constexpr (std::is_enum_v<T>) {
    out += json_string(names(value).at(static_cast<std::size_t>(value)));
  } else if constexpr (std::is_arithmetic_v<T>) {
    out += fmt::format("{}", value);
  } else if constexpr (Text<T>) {
    out += json_string(value);
  } else if constexpr (List<T>) {
    out += '[';
    for (const auto& item : value) {
      if (&item != value.data()) out += ',';
      if (std::is_same_v<T, std::vector<Call>> || std::is_same_v<T, std::vector<Operation>>) out += '\n';
      encode(item, out);
    }
    out += ']';
  } else {
    out += std::is_same_v<T, Trace> ? fmt::format(R"({{"format":{})", format_version) : "{";
    const T initial{};
    for_each_field<T>([&](const char* key, auto member) {
      if (is_unchanged(value.*member, initial.*member)) return;
      out.append(out.back() == '{' ? "\"" : ",\"").append(key).append("\":");
      encode(value.*member, out);
    });
    out += '}';
  }
}

void require(bool condition, const char* otherwise) {
  if (!condition) throw std::invalid_argument(otherwise);
}

template <class T>
void decode(const Json& json, T& value) {
  if constexpr (std::is_enum_v<T>) {
    constexpr auto known = names(T{});
    const auto found = std::ranges::find(known, json.get_ref<const std::string&>());
    require(found != known.end(), "an action, kind or ending has an unknown name");
    value = static_cast<T>(found - known.begin());
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    value = intern(json.get_ref<const std::string&>());
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    const bool fits = json.is_number_unsigned()
                          ? std::in_range<T>(json.get<std::uint64_t>())
                          : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>());
    require(fits, "a count is out of range");
    json.get_to(value);
  } else if constexpr (std::is_arithmetic_v<T> || Text<T>) {
    json.get_to(value);
  } else if constexpr (List<T>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) decode(item, value.emplace_back());
  } else {
    require(json.is_object(), "a record is not an object");
    for_each_field<T>([&](const char* key, auto member) {
      if (const auto found = json.find(key); found != json.end()) decode(*found, value.*member);
    });
  }
}

/// Converts each record of the long lists as soon as it is parsed, and drops its JSON.
Trace parse(std::istream& in) {
  Trace trace;
  std::string list;
  const auto take_record = [&](int depth, Json::parse_event_t event, const Json& json) {
    if (depth == 1 && event == Json::parse_event_t::key) json.get_to(list);
    if (depth == 1 && event == Json::parse_event_t::value && list == "format") {
      require(json == format_version, "its format is not 1, the only one that this release reads");
    }
    if (depth != 2 || event != Json::parse_event_t::object_end) return true;
    if (list == "calls") {
      decode(json, trace.calls.emplace_back());
    } else if (list == "operations") {
      decode(json, trace.operations.emplace_back());
    } else if (list == "host_accesses") {
      decode(json, trace.host_accesses.emplace_back());
    } else if (list == "clock_reads") {
      decode(json, trace.clock_reads.emplace_back());
    } else {
      return true;
    }
    return false;
  };
  const Json rest = Json::parse(in, take_record);
  require(rest.contains("format") && rest.contains("ending"), "it has no format or no ending");
  decode(rest, trace);
  return trace;
}

/// Readers index with these numbers without checking them again.
void check_indices(const Trace& trace) {
  std::size_t first_of_call = 0;
  for (std::size_t i = 0; i < trace.operations.size(); ++i) {
    const Operation& operation = trace.operations[i];
    require(operation.call < trace.calls.size(), "an operation belongs to no call");
    if (operation.call != trace.operations[first_of_call].call) first_of_call = i;
    for (const std::uint32_t other : operation.after) {
      require(first_of_call + other < trace.operations.size() &&
                  trace.operations[first_of_call + other].call == operation.call,
              "an operation follows one outside its graph");
    }
  }
  for (const HostAccess& access : trace.host_accesses) {
    require(access.before_call <= trace.calls.size(), "a host access comes before no call");
  }
  const auto check_stacks = [&](const auto& records) {
    for (const auto& record : records) {
      require(record.stack <= trace.stacks.size(), "a call has a stack that is missing");
    }
  };
  check_stacks(trace.calls), check_stacks(trace.host_function_calls);
  check_stacks(trace.clock_reads), check_stacks(trace.elapsed_times), check_stacks(trace.host_accesses);
  for (const FailureDetails& failure : trace.failures) {
    require(failure.call < trace.calls.size(), "a failure is of no call");
  }
  for (const ThreadOrder& order : trace.thread_orders) {
    require(order.after_call <= order.before_call && order.before_call <= trace.calls.size(),
            "a thread waits for a call that comes later");
  }
}

}  // namespace

void write_trace(const Trace& trace, const std::filesystem::path& path) {
  std::string text;
  encode(trace, text);
  text += '\n';
  write_file_atomically(path, text);
}

Trace read_trace(const std::filesystem::path& path) {
  const auto failure = [&](std::string_view cause) {
    return std::runtime_error(fmt::format("cannot read the trace {}: {}. Record it again.", path.string(), cause));
  };
  std::ifstream in(path, std::ios::binary);
  if (!in) throw failure(std::generic_category().message(errno));
  try {
    Trace trace = parse(in);
    check_indices(trace);
    return trace;
  } catch (const Json::parse_error& error) {
    throw failure(fmt::format("it is cut short or not JSON at byte {}", error.byte));
  } catch (const Json::exception&) {
    throw failure("a value has the wrong type");
  } catch (const std::invalid_argument& error) {
    throw failure(error.what());
  } catch (const std::ios::failure& error) {
    throw failure(error.code().message());
  }
}

}  // namespace lab::trace

// SPDX-License-Identifier: MIT
// libpmutrace for C++17: types that own its handles, and exceptions for its errors.
//
// Options are the C API's own structs. Start from {} and set what you need; the size is filled in.
// Every type gives its C handle with get(), for the calls that have no method here.
#ifndef PMUTRACE_PMUTRACE_HPP
#define PMUTRACE_PMUTRACE_HPP

// A few C functions have the name of the struct that they fill, which g++ takes for shadowing.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#include <pmutrace/pmutrace.h>
#pragma GCC diagnostic pop

#include <chrono>
#include <future>
#include <iterator>
#include <limits>
#include <memory>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace pmutrace
{

/// A failure of the library. what() is the whole of it, with its causes and hints, ready to print.
class error : public std::runtime_error
{
      public:
	/// Copies a C error, which stays the caller's.
	explicit error(const pmutrace_error *from)
	    : std::runtime_error(pmutrace_error_describe(from)), details_(copy(from))
	{
	}
	/// A PMUTRACE_E_* code.
	int code() const noexcept
	{
		return details_->code;
	}
	/// A PMUTRACE_REASON_* value.
	uint32_t reason() const noexcept
	{
		return details_->reason;
	}
	/// The errno of the system call that failed, or 0.
	int system_errno() const noexcept
	{
		return details_->system_errno;
	}
	/// The offset of the fault in the string or file, or -1.
	int64_t position() const noexcept
	{
		return details_->position;
	}
	const std::string &message() const noexcept
	{
		return details_->message;
	}
	/// The remedy; empty if none is known.
	const std::string &hint() const noexcept
	{
		return details_->hint;
	}
	/// The failure that led to this one, or nullptr.
	const error *cause() const noexcept
	{
		return details_->cause.get();
	}

      private:
	struct details {
		int code;
		uint32_t reason;
		int system_errno;
		int64_t position;
		std::string message, hint;
		std::shared_ptr<const error> cause;
	};

	static std::shared_ptr<const details> copy(const pmutrace_error *from)
	{
		const pmutrace_error *behind = pmutrace_error_cause(from);

		return std::make_shared<details>(
			details{ pmutrace_error_code(from), pmutrace_error_reason(from),
				 pmutrace_error_errno(from), pmutrace_error_position(from),
				 pmutrace_error_message(from), pmutrace_error_hint(from),
				 behind ? std::make_shared<error>(behind) : nullptr });
	}

	// Shared, so that copying the exception cannot throw.
	std::shared_ptr<const details> details_;
};

/// A parameter that takes a C string, a std::string or a std::filesystem::path, without a copy.
class c_string
{
      public:
	c_string(const char *text) noexcept : text_(text)
	{
	}
	template <class Text, class = decltype(std::declval<const Text &>().c_str())>
	c_string(const Text &text) noexcept : text_(text.c_str())
	{
	}
	operator const char *() const noexcept
	{
		return text_;
	}

      private:
	const char *text_;
};

namespace detail
{

template <auto Free> struct deleter {
	template <class T> void operator()(T *handle) const noexcept
	{
		Free(handle);
	}
};

/// The owner of a handle that is for one thread at a time. It can be moved.
template <class T, auto Free> class unique
{
      public:
	/// Takes over a handle that a C call made.
	explicit unique(T *handle) noexcept : handle_(handle)
	{
	}
	T *get() const noexcept
	{
		return handle_.get();
	}

      private:
	std::unique_ptr<T, deleter<Free>> handle_;
};

/// The owner of a handle that threads may share. Its copies are the same handle.
template <class T, auto Free> class shared
{
      public:
	/// Takes over a handle that a C call made.
	explicit shared(T *handle) : handle_(handle, Free)
	{
	}
	T *get() const noexcept
	{
		return handle_.get();
	}

      private:
	std::shared_ptr<T> handle_;
};

[[noreturn]] inline void fail(pmutrace_error *failure)
{
	unique<pmutrace_error, pmutrace_error_free> owner(failure);

	throw error(owner.get());
}

} // namespace detail

/// Calls a C function whose last parameter is the error, and throws if it fails.
template <class Function, class... Arguments> void call(Function function, Arguments &&...arguments)
{
	pmutrace_error *failure = nullptr;

	if (function(std::forward<Arguments>(arguments)..., &failure) < 0)
		detail::fail(failure);
}

/// As call(), for a function that gives a Result through the parameter before the error.
template <class Result, class Function, class... Arguments>
Result get(Function function, Arguments &&...arguments)
{
	Result result{};

	pmutrace::call(function, std::forward<Arguments>(arguments)..., &result);
	return result;
}

namespace detail
{

template <class Options> const Options *sized(Options &options) noexcept
{
	options.size = sizeof(options);
	return &options;
}

/// Calls a function that fills one struct, and takes its size.
template <class Row, class Function, class... Arguments>
Row row_of(Function function, Arguments... arguments)
{
	Row row{};

	pmutrace::call(function, arguments..., &row, sizeof(row));
	return row;
}

/// Calls a function that fills an array, again with more room for as long as it asks for it.
template <class Row, class Function, class... Arguments>
void fill(std::vector<Row> &rows, Function function, Arguments... arguments)
{
	for (;;) {
		pmutrace_error *failure = nullptr;
		size_t count = 0;
		int code = function(arguments..., rows.data(), sizeof(Row), rows.size(), &count,
				    &failure);

		if (code < 0 && code != PMUTRACE_E_SHORT_BUFFER)
			fail(failure);
		pmutrace_error_free(failure);
		rows.resize(count);
		if (code == 0)
			return;
	}
}

/// Goes once through a Source, a pointer to something whose next() gives nullptr at the end.
template <class Item, class Source> class iterator
{
      public:
	using iterator_category = std::input_iterator_tag;
	using value_type = Item;
	using difference_type = std::ptrdiff_t;
	using pointer = const Item *;
	using reference = const Item &;

	iterator() = default;
	explicit iterator(Source source) : source_(std::move(source)), item_(source_->next())
	{
	}
	reference operator*() const noexcept
	{
		return *item_;
	}
	pointer operator->() const noexcept
	{
		return item_;
	}
	iterator &operator++()
	{
		item_ = source_->next();
		return *this;
	}
	void operator++(int)
	{
		++*this;
	}
	bool operator==(const iterator &other) const noexcept
	{
		return item_ == other.item_;
	}
	bool operator!=(const iterator &other) const noexcept
	{
		return item_ != other.item_;
	}

      private:
	Source source_{};
	pointer item_ = nullptr;
};

} // namespace detail

// Tables

/// One value of a table, which lasts until the next row. Each getter gives nothing for a null, and
/// throws std::invalid_argument for a value of another type.
class cell
{
      public:
	explicit cell(const pmutrace_cell &value) noexcept : value_(value)
	{
	}
	const pmutrace_cell &get() const noexcept
	{
		return value_;
	}
	bool is_null() const noexcept
	{
		return value_.type == PMUTRACE_CELL_NULL;
	}
	/// A number of any type, which above 2^53 may be rounded.
	std::optional<double> number() const
	{
		return as(is_integer() || value_.type == PMUTRACE_CELL_REAL, "number", value_.real);
	}
	/// An integer of either sign, if it fits.
	std::optional<int64_t> integer() const
	{
		return as(fits(PMUTRACE_CELL_INTEGER), "int64_t", value_.integer);
	}
	std::optional<uint64_t> unsigned_integer() const
	{
		return as(fits(PMUTRACE_CELL_UNSIGNED), "uint64_t", uint64_t(value_.integer));
	}
	std::optional<bool> boolean() const
	{
		return as(value_.type == PMUTRACE_CELL_BOOLEAN, "boolean", value_.integer != 0);
	}
	std::optional<std::string_view> text() const
	{
		return as(value_.type == PMUTRACE_CELL_TEXT, "text",
			  std::string_view(value_.text, value_.text ? value_.size : 0));
	}
	std::optional<std::vector<uint8_t>> bytes() const
	{
		return list<uint8_t>(PMUTRACE_CELL_BYTES, "array of bytes");
	}
	std::optional<std::vector<std::string>> texts() const
	{
		return list<std::string, const char *>(PMUTRACE_CELL_TEXT_LIST, "list of texts");
	}
	std::optional<std::vector<int64_t>> integers() const
	{
		return list<int64_t>(PMUTRACE_CELL_INTEGER_LIST, "list of int64_t");
	}
	std::optional<std::vector<uint64_t>> unsigned_integers() const
	{
		return list<uint64_t>(PMUTRACE_CELL_UNSIGNED_LIST, "list of uint64_t");
	}

      private:
	bool is_integer() const noexcept
	{
		return value_.type == PMUTRACE_CELL_INTEGER ||
		       value_.type == PMUTRACE_CELL_UNSIGNED;
	}
	bool fits(uint32_t type) const noexcept
	{
		return value_.type == type || (is_integer() && value_.integer >= 0);
	}
	template <class T> std::optional<T> as(bool right, const char *wanted, T value) const
	{
		if (is_null())
			return std::nullopt;
		if (!right)
			throw std::invalid_argument(std::string("this cell holds no ") + wanted);
		return value;
	}
	template <class T, class Stored = T>
	std::optional<std::vector<T>> list(uint32_t type, const char *wanted) const
	{
		const auto *first = static_cast<const Stored *>(value_.items);
		bool right = value_.type == type;

		return as(right, wanted, std::vector<T>(first, first + (right ? value_.size : 0)));
	}

	pmutrace_cell value_;
};

/// The row of a table at which a loop stands.
class row
{
      public:
	/// Stands before the first row of a table, which must outlast it.
	explicit row(pmutrace_table *source)
	    : table_(source), cursor_(get<pmutrace_cursor *>(pmutrace_cursor_open, source))
	{
	}
	/// Moves to the next row, and gives nullptr after the last.
	const row *next()
	{
		detail::fill(cells_, pmutrace_cursor_read, cursor_.get());
		return cells_.empty() ? nullptr : this;
	}
	cell operator[](c_string column) const
	{
		return at(get<size_t>(pmutrace_table_find_column, table_, column));
	}
	/// By the index from table::column(), which is faster than by name.
	cell at(size_t column) const
	{
		return cell(cells_.at(column));
	}

      private:
	pmutrace_table *table_;
	detail::unique<pmutrace_cursor, pmutrace_cursor_free> cursor_;
	std::vector<pmutrace_cell> cells_;
};

/// An answer: rows under named columns. It never changes, and each loop starts at the first row.
class table : public detail::shared<pmutrace_table, pmutrace_table_free>
{
      public:
	using shared::shared;
	using iterator = detail::iterator<row, std::shared_ptr<row>>;

	iterator begin() const
	{
		return iterator(std::make_shared<row>(get()));
	}
	iterator end() const noexcept
	{
		return {};
	}
	/// The number of rows. A table over a file is read through.
	uint64_t count() const
	{
		return pmutrace::get<uint64_t>(pmutrace_table_count, get());
	}
	std::vector<pmutrace_column> columns() const
	{
		std::vector<pmutrace_column> all;

		detail::fill(all, pmutrace_table_columns, get());
		return all;
	}
	size_t column(c_string name) const
	{
		return pmutrace::get<size_t>(pmutrace_table_find_column, get(), name);
	}
	/// What a reader should know, such as that records were lost. Ask after reading the rows.
	std::string notes() const
	{
		return pmutrace_table_notes(get());
	}
	/// Every row in a PMUTRACE_TABLE_* format, or as many as the limit says.
	std::string str(uint32_t format = PMUTRACE_TABLE_TEXT, uint64_t limit = UINT64_MAX) const
	{
		detail::unique<pmutrace_io, pmutrace_io_free> memory(
			pmutrace::get<pmutrace_io *>(pmutrace_io_from_memory, nullptr, size_t(0)));
		const void *data = nullptr;

		write_to(nullptr, memory.get(), format, limit);
		auto size = pmutrace::get<size_t>(pmutrace_io_bytes, memory.get(), &data);
		return { static_cast<const char *>(data), size };
	}
	/// Writes every row to a file, in a PMUTRACE_TABLE_* format.
	void write(c_string path, uint32_t format) const
	{
		write_to(path, nullptr, format, UINT64_MAX);
	}
	/// Fills a stream for arrow::ImportRecordBatchReader() or the like, which must release it.
	void arrow(ArrowArrayStream *stream) const
	{
		call(pmutrace_table_arrow, get(), stream);
	}
	/// Shows the first 25 rows as text, and says how many more there are.
	friend std::ostream &operator<<(std::ostream &out, const table &shown)
	{
		return out << shown.str(PMUTRACE_TABLE_TEXT, 0);
	}

      private:
	void write_to(const char *path, pmutrace_io *io, uint32_t format, uint64_t limit) const
	{
		pmutrace_table_write_options options{};

		options.format = format;
		options.limit = limit == UINT64_MAX && format != PMUTRACE_TABLE_TEXT ? 0 : limit;
		options.io = io;
		call(pmutrace_table_write, get(), path, detail::sized(options));
	}
};

/// As call(), for a function that makes a table.
template <class Function, class... Arguments>
table table_of(Function function, Arguments &&...arguments)
{
	return table(get<pmutrace_table *>(function, std::forward<Arguments>(arguments)...));
}

// What to measure, and where

/// Settings and caches. Pass get() to what resolves many names, or for your own metrics.
class context : public detail::shared<pmutrace_context, pmutrace_context_free>
{
      public:
	explicit context(pmutrace_context_options options = {})
	    : shared(pmutrace::get<pmutrace_context *>(pmutrace_context_new,
						       detail::sized(options)))
	{
	}
	void define_metric(c_string name, c_string expression, c_string unit = "") const
	{
		pmutrace_metric_info info{};

		info.name = name;
		info.expression = expression;
		info.unit = unit;
		call(pmutrace_context_define_metric, get(), &info, sizeof(info));
	}
};

/// Tasks or CPUs. Those from the static methods fall back to user space where the kernel may not be
/// measured, and an event's name then gains ":u".
class target : public detail::shared<pmutrace_target, pmutrace_target_free>
{
      public:
	explicit target(pmutrace_target_options options)
	    : shared(pmutrace::get<pmutrace_target *>(pmutrace_target_new, nullptr,
						      detail::sized(options)))
	{
	}
	/// The calling thread.
	static target thread()
	{
		return target(falling_back());
	}
	/// Every thread of a process, and its later children; by default this one.
	static target process(int32_t pid = 0)
	{
		pmutrace_target_options options = falling_back();

		options.pids = &pid;
		options.pid_count = 1;
		return target(options);
	}
	/// This process without the calling thread.
	static target other_threads()
	{
		pmutrace_target_options options = falling_back();

		options.flags |= PMUTRACE_TARGET_OTHER_THREADS;
		return target(options);
	}
	/// A program and its arguments. It is held until wait().
	static target command(const std::vector<std::string> &words)
	{
		pmutrace_target_options options = falling_back();
		std::vector<const char *> pointers(words.size() + 1);

		for (size_t i = 0; i < words.size(); i++)
			pointers[i] = words[i].c_str();
		options.command = pointers.data();
		return target(options);
	}
	/// Lets a command run, and gives its exit status. For other tasks, waits until they are
	/// gone.
	int wait() const
	{
		int32_t status = -1;

		call(pmutrace_target_release, get());
		while (status < 0)
			call(pmutrace_target_wait, get(), -1, &status);
		return status;
	}

      private:
	static pmutrace_target_options falling_back() noexcept
	{
		pmutrace_target_options options{};

		options.flags = PMUTRACE_TARGET_USER_FALLBACK;
		return options;
	}
};

/// Events in perf's syntax, such as "{cycles,instructions}:u,page-faults". A string converts to it.
class events : public detail::shared<pmutrace_events, pmutrace_events_free>
{
      public:
	events(const char *text, pmutrace_context *names_from = nullptr)
	    : shared(pmutrace::get<pmutrace_events *>(pmutrace_events_resolve, names_from, text,
						      nullptr))
	{
	}
	events(const std::string &text, pmutrace_context *names_from = nullptr)
	    : events(text.c_str(), names_from)
	{
	}
	size_t size() const noexcept
	{
		return pmutrace_events_count(get());
	}
	pmutrace_event_info operator[](size_t index) const
	{
		return detail::row_of<pmutrace_event_info>(pmutrace_events_info, get(), index);
	}
};

/// Metrics, such as "IPC", with the events that they need.
class metrics : public detail::shared<pmutrace_metrics, pmutrace_metrics_free>
{
      public:
	explicit metrics(c_string names, pmutrace_context *names_from = nullptr,
			 pmutrace_metrics_options options = {})
	    : shared(pmutrace::get<pmutrace_metrics *>(pmutrace_metrics_resolve, names_from, names,
						       detail::sized(options)))
	{
	}
	/// Their values, from the totals of counters that were opened with them.
	std::vector<pmutrace_metric_value> evaluate(const std::vector<pmutrace_count> &counts) const
	{
		std::vector<pmutrace_metric_value> values(pmutrace_metrics_count(get()));

		call(pmutrace_metrics_evaluate, get(), counts.data(), sizeof(pmutrace_count),
		     counts.size(), values.data(), sizeof(pmutrace_metric_value), values.size());
		return values;
	}
};

// Counting

/// A count in its unit; nothing, and never 0, if it was not counted.
inline std::optional<double> value(const pmutrace_count &count) noexcept
{
	if (count.status != PMUTRACE_COUNT_EXACT && count.status != PMUTRACE_COUNT_ESTIMATED)
		return std::nullopt;
	return count.value;
}

/// Events that are open for counting; by default on target::thread(). They begin stopped.
class counters : public detail::unique<pmutrace_counters, pmutrace_counters_free>
{
      public:
	explicit counters(const events &what, const target &where = target::thread(),
			  uint32_t flags = 0)
	    : counters(what.get(), where, flags)
	{
	}
	explicit counters(const metrics &what, const target &where = target::thread(),
			  uint32_t flags = 0)
	    : counters(pmutrace_metrics_events(what.get()), where, flags)
	{
	}
	void start()
	{
		call(pmutrace_counters_start, get());
	}
	void stop()
	{
		call(pmutrace_counters_stop, get());
	}
	void reset()
	{
		call(pmutrace_counters_reset, get());
	}
	/// A row for each event in the order asked for, or as a PMUTRACE_BY_* mode says. The rows
	/// last until the next read, and reading totals allocates nothing.
	const std::vector<pmutrace_count> &read(uint32_t mode = PMUTRACE_BY_EVENT)
	{
		detail::fill(rows_, pmutrace_counters_read_by, get(), mode);
		return rows_;
	}
	pmutrace::table table(uint32_t mode = PMUTRACE_BY_EVENT)
	{
		return table_of(pmutrace_counters_table, get(), mode);
	}
	/// Why an event has no count, if that is known.
	std::optional<error> reason(size_t event)
	{
		const pmutrace_error *why = pmutrace_counters_reason(get(), event);

		return why ? std::optional<error>(why) : std::nullopt;
	}

      private:
	counters(const pmutrace_events *what, const target &where, uint32_t flags)
	    : unique(open(what, { 0, flags, where.get() })), rows_(pmutrace_events_count(what))
	{
	}
	static pmutrace_counters *open(const pmutrace_events *what,
				       pmutrace_counters_options options)
	{
		return pmutrace::get<pmutrace_counters *>(pmutrace_counters_open, what,
							  detail::sized(options));
	}

	std::vector<pmutrace_count> rows_;
};

/// The counts of named regions, which any threads may add to at once.
class regions : public detail::unique<pmutrace_regions, pmutrace_regions_free>
{
      public:
	/// Measures elapsed time alone, which needs no permission.
	regions() : regions(pmutrace_regions_options{})
	{
	}
	explicit regions(pmutrace_regions_options options) : unique(open(nullptr, options))
	{
	}
	explicit regions(const events &what, pmutrace_regions_options options = {})
	    : unique(open(what.get(), options))
	{
	}
	explicit regions(const metrics &what, pmutrace_regions_options options = {})
	    : unique(open(nullptr, (options.metrics = what.get(), options)))
	{
	}
	/// A row for each path and event, with PMUTRACE_REGION_ROWS_* flags.
	pmutrace::table table(uint32_t flags = 0) const
	{
		pmutrace_regions_table_options options{ 0, flags };

		return table_of(pmutrace_regions_table, get(), detail::sized(options));
	}

      private:
	static pmutrace_regions *open(const pmutrace_events *what, pmutrace_regions_options options)
	{
		return pmutrace::get<pmutrace_regions *>(pmutrace_regions_open, what,
							 detail::sized(options));
	}
};

/// One nesting of regions for a coroutine or a fibre, which has no thread of its own.
class strand : public detail::unique<pmutrace_strand, pmutrace_strand_free>
{
      public:
	explicit strand(const regions &all)
	    : unique(pmutrace::get<pmutrace_strand *>(pmutrace_strand_open, all.get()))
	{
	}
};

/// A region that lasts to the end of its scope. It throws if it cannot be counted, as when a new
/// thread finds no descriptor left for its counters.
class region
{
      public:
	[[nodiscard]] region(const regions &all, c_string name) : region(all.get(), nullptr)
	{
		call(pmutrace_regions_begin, regions_, name);
	}
	[[nodiscard]] region(strand &inside, c_string name) : region(nullptr, inside.get())
	{
		call(pmutrace_strand_begin, strand_, name);
	}
	region(const region &) = delete;
	region &operator=(const region &) = delete;
	~region()
	{
		if (strand_)
			pmutrace_strand_end(strand_, nullptr);
		else
			pmutrace_regions_end(regions_, nullptr);
	}

      private:
	// Once this has run, so will the destructor: a begin that fails needs its end too.
	region(pmutrace_regions *all, pmutrace_strand *inside) noexcept
	    : regions_(all), strand_(inside)
	{
	}

	pmutrace_regions *regions_;
	pmutrace_strand *strand_;
};

/// Counts the loop of a Google Benchmark, and reports each event for one iteration:
///
///	for (auto _ : pmutrace::counted(state, "instructions,page-faults"))
///
/// State is benchmark::State, so this header needs nothing of that library. A failure to open skips
/// the benchmark with the error's text. What was not counted is reported as NaN.
template <class State> class counted
{
	using inner = decltype(std::declval<State &>().begin());

      public:
	/// What is a string, events or metrics. A metric is reported as it is for the whole loop.
	/// With PMUTRACE_COUNTERS_PARTIAL, an event that this machine lacks is NaN and no failure.
	template <class What>
	counted(State &state, const What &what, uint32_t flags = 0) : state_(state)
	{
		if constexpr (std::is_same_v<What, metrics>)
			metrics_ = what;
		try {
			counters_.emplace(what, target::thread(), flags);
		} catch (const error &failure) {
			state_.SkipWithError(failure.what());
		}
	}
	/// In place of state.PauseTiming(): stops the counters too.
	void pause()
	{
		counters_.value().stop();
		state_.PauseTiming();
	}
	void resume()
	{
		state_.ResumeTiming();
		counters_.value().start();
	}

	struct iterator {
		inner at;
		counted *loop;

		auto operator*() const
		{
			return *at;
		}
		void operator++()
		{
			++at;
		}
		bool operator!=(const iterator &last) const
		{
			if (at != last.at)
				return true;
			loop->report();
			return false;
		}
	};
	iterator begin()
	{
		return { state_.begin(), this };
	}
	/// The benchmark starts its timer here, and so do the counters.
	iterator end()
	{
		inner last = state_.end();

		if (counters_)
			counters_->start();
		return { last, this };
	}

      private:
	void report()
	{
		using counter = typename decltype(state_.counters)::mapped_type;
		constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

		if (!counters_)
			return;
		counters_->stop();
		const auto &counts = counters_->read();

		if (!metrics_) {
			for (const pmutrace_count &count : counts)
				state_.counters[count.name] = counter(
					value(count).value_or(unknown), counter::kAvgIterations);
			return;
		}
		for (const pmutrace_metric_value &metric : metrics_->evaluate(counts)) {
			std::string core = *metric.pmu ? std::string(metric.pmu) + "/" : "";

			state_.counters[core + metric.name] =
				counter(metric.value, counter::kAvgThreads);
		}
	}

	State &state_;
	std::optional<metrics> metrics_;
	std::optional<counters> counters_;
};

// Recordings

/// A trace.dat or perf.data file. A loop over it goes on from the record after the last one seen,
/// and a record lasts until the next.
class reader : public detail::unique<pmutrace_reader, pmutrace_reader_free>
{
      public:
	using iterator = detail::iterator<pmutrace_record, reader *>;

	explicit reader(c_string path, pmutrace_reader_options options = {})
	    : unique(pmutrace::get<pmutrace_reader *>(pmutrace_reader_open, nullptr, path,
						      detail::sized(options)))
	{
	}
	iterator begin()
	{
		return iterator(this);
	}
	iterator end() const noexcept
	{
		return {};
	}
	/// The next record, or nullptr at the end.
	const pmutrace_record *next()
	{
		auto count = pmutrace::get<size_t>(pmutrace_reader_read, get(), &record_,
						   sizeof(record_), size_t(1), 0);

		return count ? &record_ : nullptr;
	}
	void rewind()
	{
		call(pmutrace_reader_rewind, get());
	}
	/// Chooses times, CPUs, buffers or events. A trace.dat file starts again from the first of
	/// them.
	void select(pmutrace_selection selection)
	{
		call(pmutrace_reader_select, get(), detail::sized(selection));
	}
	/// The records of one event, with a column for each field.
	pmutrace::table table(c_string event)
	{
		return table_of(pmutrace_reader_table, get(), event, nullptr);
	}
	/// The number by which records name an event.
	uint32_t find_event(c_string name)
	{
		return pmutrace::get<uint32_t>(pmutrace_reader_find_event, get(), name);
	}
	pmutrace_source_event event(const pmutrace_record &record)
	{
		return detail::row_of<pmutrace_source_event>(pmutrace_reader_event, get(),
							     record.event);
	}
	/// A field of a tracepoint's record; cast it to uint64_t unless the field is signed.
	int64_t integer(const pmutrace_record &record, c_string name, size_t index = 0)
	{
		return pmutrace::get<int64_t>(pmutrace_field_integer, field(record, name), &record,
					      sizeof(record), index);
	}
	/// A string field, or the bytes of any other. They last as long as the record.
	std::string_view text(const pmutrace_record &record, c_string name)
	{
		const void *data = nullptr;
		auto size = pmutrace::get<size_t>(pmutrace_field_bytes, field(record, name),
						  &record, sizeof(record), &data);

		return { static_cast<const char *>(data), size };
	}
	/// What has gone missing, as far as the file has been read.
	pmutrace_source_totals totals()
	{
		return detail::row_of<pmutrace_source_totals>(pmutrace_reader_totals, get());
	}

      private:
	const pmutrace_field *field(const pmutrace_record &record, const char *name)
	{
		return pmutrace::get<const pmutrace_field *>(pmutrace_reader_find_field, get(),
							     record.event, name);
	}

	pmutrace_record record_{};
};

/// Samples with their stacks.
class profile : public detail::unique<pmutrace_profile, pmutrace_profile_free>
{
      public:
	profile()
	    : unique(pmutrace::get<pmutrace_profile *>(pmutrace_profile_new, nullptr, nullptr))
	{
	}
	/// Adds a perf.data or trace.dat file.
	void load(c_string path, pmutrace_import_options options = {})
	{
		load(reader(path), options);
	}
	/// Adds what a reader selects. It takes the reader, since a profile may keep one.
	void load(reader source, pmutrace_import_options options = {})
	{
		call(pmutrace_profile_import, get(), source.get(), 0, detail::sized(options));
	}
	/// Samples while work() runs; by default this process's CPU time, with whole stacks. Two
	/// threads run meanwhile, which that leaves out: one empties the kernel's rings, and one
	/// names stacks. So work() may use this profile only for set_label().
	template <class Work> void sample(Work &&work, pmutrace_capture_options options = {})
	{
		std::promise<bool> starting;
		std::future<bool> started = starting.get_future();
		std::future<void> profiler;

		options.flags |= PMUTRACE_CAPTURE_THREAD;
		options.profile = get();
		{
			// Its destruction ends the recording, also if work() throws.
			std::promise<void> working;

			profiler = std::async(std::launch::async, record, options,
					      std::ref(starting), working.get_future());
			if (started.get())
				std::forward<Work>(work)();
		}
		profiler.get();
	}
	/// Labels the calling thread's samples from now on, for pprof. "" takes the label off.
	void set_label(c_string key, c_string text) const
	{
		call(pmutrace_profile_set_label, get(), 0, uint64_t(0), key, text);
	}
	pmutrace::table top(pmutrace_analysis_options options = {})
	{
		return table_of(pmutrace_profile_top, get(), detail::sized(options));
	}
	pmutrace::table callers(c_string function, pmutrace_analysis_options options = {})
	{
		return table_of(pmutrace_profile_callers, get(), function, detail::sized(options));
	}
	pmutrace::table callees(c_string function, pmutrace_analysis_options options = {})
	{
		return table_of(pmutrace_profile_callees, get(), function, detail::sized(options));
	}
	pmutrace::table samples(pmutrace_analysis_options options = {})
	{
		return table_of(pmutrace_profile_samples, get(), detail::sized(options));
	}
	/// How far it can be trusted. The text lasts until the next call on the profile.
	struct pmutrace_profile_summary summary()
	{
		return detail::row_of<struct pmutrace_profile_summary>(pmutrace_profile_summary,
								       get());
	}
	/// Writes it in the options' format, or else in the one that the path's ending suggests.
	void write(c_string path, pmutrace_export_options options = {})
	{
		if (!options.format)
			call(pmutrace_export_format_for, nullptr, path, &options.format);
		call(pmutrace_profile_export, get(), path, detail::sized(options));
	}
	/// Forgets the samples, as after writing each period.
	void reset()
	{
		call(pmutrace_profile_reset, get());
	}

      private:
	using capture = detail::unique<pmutrace_capture, pmutrace_capture_free>;

	static capture start(pmutrace_capture_options options)
	{
		std::optional<target> others;
		auto sampling = options.sampling ? *options.sampling : pmutrace_sampler_options{};
		auto naming = options.import ? *options.import : pmutrace_import_options{};

		options.sampling = detail::sized(sampling);
		options.import = detail::sized(naming);
		if (!options.target)
			options.target = others.emplace(target::other_threads()).get();
		capture made(pmutrace::get<pmutrace_capture *>(pmutrace_capture_open, nullptr,
							       detail::sized(options)));

		call(pmutrace_capture_start, made.get());
		return made;
	}
	static void record(pmutrace_capture_options options, std::promise<bool> &starting,
			   std::future<void> done)
	{
		std::optional<capture> running;

		try {
			running = start(options);
		} catch (...) {
			starting.set_value(false);
			throw;
		}
		starting.set_value(true);
		// The files of a short-lived process must be opened soon.
		while (done.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
			call(pmutrace_capture_read, running->get(), 0U);
		call(pmutrace_capture_stop, running->get());
	}
};

} // namespace pmutrace

#endif

// SPDX-License-Identifier: MIT
//! The safe types against known counts and known files. $FIXTURES is tests/abi/fixtures.

use std::fs;
use std::os::raw::{c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;
use std::thread;

use pmutrace::*;

extern "C" {
    fn getpagesize() -> c_int;
    fn mmap(at: usize, size: usize, prot: c_int, flags: c_int, fd: c_int, from: i64)
        -> *mut c_void;
    fn madvise(at: *mut c_void, size: usize, advice: c_int) -> c_int;
    fn munmap(at: *mut c_void, size: usize) -> c_int;
}

/// Causes exactly so many page faults, in this very function.
#[inline(never)]
fn touch_pages(count: usize) {
    const READ_WRITE: c_int = 3;
    const PRIVATE_ANONYMOUS: c_int = 0x22;
    const NO_HUGE_PAGES: c_int = 15;
    unsafe {
        let page = getpagesize() as usize;
        let memory = mmap(0, count * page, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
        madvise(memory, count * page, NO_HUGE_PAGES);
        for i in 0..count {
            *memory.cast::<u8>().add(i * page) = 1;
        }
        munmap(memory, count * page);
    }
}

#[track_caller]
fn about(count: Option<f64>, known: f64) {
    assert!(
        (known..known + 40.0).contains(&count.unwrap()),
        "{count:?} is not {known}"
    );
}

fn trace() -> PathBuf {
    Path::new(&std::env::var_os("FIXTURES").unwrap()).join("trace-1.0.dat")
}

fn find(table: &Table, column: &str, name: &str) -> Row {
    let mut rows = table.rows().unwrap().map(Result::unwrap);
    rows.find(|row| row[column].as_str().unwrap().ends_with(name))
        .unwrap()
}

fn open_events() -> usize {
    let links = fs::read_dir("/proc/self/fd")
        .unwrap()
        .flat_map(|fd| fs::read_link(fd.unwrap().path()));
    links
        .filter(|link| link.as_os_str() == "anon_inode:[perf_event]")
        .count()
}

/// The call is ambiguous, and so does not compile, if the type has the trait.
macro_rules! lacks {
    ($trait:ident: $($type:ty),*) => {{
        trait Which<T> {
            fn check() {}
        }
        impl<T> Which<()> for T {}
        impl<T: $trait> Which<u8> for T {}
        $(<$type as Which<_>>::check();)*
    }};
}

#[test]
fn types_cross_threads_only_as_the_library_allows() {
    fn shared<T: Send + Sync>() {}
    fn moved<T: Send>() {}
    shared::<(Context, Events, Metrics, Target, Regions, Table, Row, Error)>();
    moved::<(
        Counters,
        Reader,
        Profile,
        Strand,
        StrandRegion,
        Rows,
        ArrowStream,
    )>();
    lacks!(Sync: Counters, Reader, Profile, Strand, StrandRegion, Rows, Region, Record);
    lacks!(Send: Region, Record);
    lacks!(Clone: Count, Record, ArrowStream);
}

#[test]
fn an_error_has_its_kind_place_and_remedy() {
    let typo = Events::new("task-clock,page-fualts").unwrap_err();
    assert_eq!(
        (typo.kind(), typo.position()),
        (ErrorKind::NotFound, Some(11))
    );
    assert!(typo.message().contains("page-fualts") && typo.hint().contains("page-faults"));
    assert!(format!("{typo:?}").contains(typo.hint()));
    assert_eq!(Reader::open("absent.dat").unwrap_err().errno(), Some(2));
    assert_eq!(
        Events::new("cs\0,x").unwrap_err().kind(),
        ErrorKind::Invalid
    );
}

#[test]
fn counters_count_the_thread_that_opened_them() -> Result<()> {
    let mut counters = Counters::new("task-clock,page-faults")?;
    assert_eq!(counters.read()?[1].value(), None);
    counters.start()?;
    touch_pages(300);
    about(counters.read_interval(By::Event)?[1].value(), 300.0);
    touch_pages(200);
    about(counters.read_interval(By::Event)?[1].value(), 200.0);
    counters.stop()?;
    let elsewhere = thread::spawn(move || {
        touch_pages(300);
        counters.table(By::Event)
    });
    let table = elsewhere.join().unwrap()?;
    about(table.rows()?.nth(1).unwrap()?["value"].as_f64(), 500.0);
    Ok(())
}

#[test]
fn metrics_and_commands() -> Result<()> {
    let context = Context::new()?;
    context.define_metric("doubled", "faults * 2")?;
    let metrics = context.metrics("doubled")?;
    let mut counters = Counters::of_metrics(&metrics, Default::default())?;
    assert_eq!(metrics.evaluate(counters.read()?)?[0].value, None);
    counters.start()?;
    touch_pages(500);
    about(metrics.evaluate(counters.read()?)?[0].value, 1000.0);

    let events = context.events("page-faults,software/config=999/")?;
    assert_eq!(events.list()?[0].name, "page-faults");
    let command = Target::command(["sh", "-c", "exit 7"])?;
    let options = CountersOptions {
        target: Some(&command),
        flags: sys::PMUTRACE_COUNTERS_PARTIAL,
    };
    let mut counters = Counters::open(&events, options)?;
    assert_eq!(command.wait()?, 7);
    assert!(counters.read()?[0].value() > Some(10.0));
    assert_eq!(counters.read()?[1].status(), Status::Unsupported);
    assert!(counters.reason(1).is_some());
    Ok(())
}

#[test]
fn regions_nest_on_each_thread() -> Result<()> {
    let regions = Regions::new("page-faults")?;
    let long = "x".repeat(300);
    let serve = || {
        let _request = regions.enter("request").unwrap();
        assert!(regions.enter("no\0name").is_err());
        drop(regions.enter(&long).unwrap());
        let _fill = regions.enter("fill").unwrap();
        touch_pages(100);
    };
    serve();
    thread::scope(|scope| (0..2).for_each(|_| drop(scope.spawn(serve))));
    let table = regions.table_with(sys::PMUTRACE_REGION_ROWS_RESET)?;
    let fill = find(&table, "path", "request/fill");
    assert_eq!((fill["calls"].as_u64(), table.count()?), (Some(3), 3));
    about(fill["total"].as_f64(), 300.0);
    assert_eq!(find(&table, "path", &long)["calls"].as_u64(), Some(3));
    assert_eq!(regions.table()?.count()?, 0);
    Ok(())
}

#[test]
fn a_region_that_is_dropped_early_does_not_end_the_one_inside() -> Result<()> {
    let regions = Regions::new("page-faults")?;
    let (outer, inner) = (regions.enter("outer")?, regions.enter("inner")?);
    drop(outer);
    touch_pages(100);
    drop(inner);
    drop(regions.enter("next")?);
    let table = regions.table()?;
    about(find(&table, "path", "outer/inner")["total"].as_f64(), 100.0);
    assert_eq!(find(&table, "path", "next")["path"].as_str(), Some("next"));
    Ok(())
}

#[test]
fn a_strand_whose_thread_has_exited_gives_no_false_zero() -> Result<()> {
    let regions = std::sync::Arc::new(Regions::new("page-faults")?);
    let theirs = regions.clone();
    let mut strand = thread::spawn(move || theirs.strand()).join().unwrap()?;
    // The C library gives this thread the pthread_t of the last.
    let heir = thread::spawn(move || strand.enter("moved").map(|_region| touch_pages(100)));
    heir.join().unwrap()?;
    let row = find(&regions.table()?, "path", "moved");
    assert_eq!(
        (row["calls"].as_u64(), &row["total"]),
        (Some(1), &Value::Null)
    );
    Ok(())
}

#[test]
fn a_thread_s_counters_close_with_it_or_with_the_regions() -> Result<()> {
    let before = open_events();
    let regions = std::sync::Arc::new(Regions::new("page-faults")?);
    let theirs = regions.clone();
    thread::spawn(move || drop(theirs.enter("gone").unwrap()))
        .join()
        .unwrap();
    assert_eq!(open_events(), before);

    let ((entered, wait), (end, ending), theirs) = (channel(), channel::<()>(), regions.clone());
    let staying = thread::spawn(move || {
        drop(theirs.enter("stays").unwrap());
        drop(theirs);
        entered.send(()).unwrap();
        ending.recv().unwrap_err();
    });
    wait.recv().unwrap();
    assert_eq!(open_events(), before + 1);
    drop(regions);
    assert_eq!(open_events(), before);
    drop(end);
    staying.join().unwrap();
    Ok(())
}

#[test]
fn regions_may_be_dropped_while_their_threads_exit() -> Result<()> {
    for _ in 0..100 {
        let regions = Regions::open(Default::default())?;
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| drop(regions.enter("short").unwrap()));
            }
        });
        assert_eq!(
            find(&regions.table()?, "path", "short")["calls"].as_u64(),
            Some(3)
        );
    }
    Ok(())
}

#[test]
fn a_strand_s_region_ends_on_another_thread() -> Result<()> {
    let regions = Regions::open(Default::default())?;
    let mut strand = regions.strand()?;
    let mut outer = strand.enter("task")?;
    let inner = outer.enter("wait")?;
    thread::sleep(std::time::Duration::from_millis(5));
    thread::scope(|scope| drop(scope.spawn(|| drop(inner))));
    drop(outer);
    assert!(find(&regions.table()?, "path", "task/wait")["total"].as_f64() > Some(4e6));
    Ok(())
}

#[test]
fn a_reader_gives_records_and_their_fields() -> Result<()> {
    let mut reader = Reader::open(trace())?;
    let record = reader.read()?.unwrap();
    assert_eq!((record.cpu(), record.tid()), (Some(2), Some(42)));
    assert_eq!(record.event()?.as_deref(), Some("step"));
    assert_eq!(record.task_name()?.as_deref(), Some("worker one"));
    assert_eq!(
        (record.integer("b")?, record.bytes("path")?),
        (-128, &b"/tmp/x y"[..])
    );
    assert_eq!(record.integer("z").unwrap_err().kind(), ErrorKind::NotFound);
    let mut later = 0;
    while let Some(record) = reader.read()? {
        later += usize::from(record.event()?.is_some());
    }
    assert_eq!((later, reader.totals()?.lost), (2, 37));
    reader.rewind()?;
    assert_eq!(reader.read()?.unwrap().cpu(), Some(2));

    reader.select(Selection {
        buffers: &["side"],
        events: &["st*"],
        ..Default::default()
    })?;
    assert_eq!(reader.read()?.unwrap().time(), 2000);
    assert!(reader.read()?.is_none());
    reader.select(Selection {
        cpus: &[2],
        end: 5000,
        ..Default::default()
    })?;
    assert_eq!(reader.table("step")?.count()?, 1);
    Ok(())
}

#[test]
fn a_table_outlives_its_reader_and_its_rows_outlive_it() -> Result<()> {
    let table = Reader::open(trace())?.table("step")?;
    table.write("steps.csv", Format::Csv)?;
    let csv = table.render(Format::Csv)?;
    assert!(csv.contains(",4000000000,") && csv == fs::read_to_string("steps.csv").unwrap());
    assert!(table.notes().contains("37") && table.to_string().contains("worker one"));
    assert_eq!(table.columns()?[0].unit, "ns");

    let (rows, mut stream) = (table.rows()?, table.arrow()?);
    drop(table);
    let rows = rows.collect::<Result<Vec<_>>>()?;
    assert_eq!(rows.len(), 3);
    assert_eq!(
        (&rows[0]["e"], &rows[0]["f"]),
        (&Value::Integer(i64::MIN), &Value::Unsigned(u64::MAX))
    );
    assert_eq!((rows[0]["f"].as_i64(), rows[0].get("absent")), (None, None));
    assert!(matches!(&rows[2]["ports"], Value::Integers(ports) if ports[..2] == [80, 443]));
    unsafe {
        let (stream, mut array) = (stream.as_mut_ptr(), sys::ArrowArray::default());
        assert_eq!((*stream).get_next.unwrap()(stream, &mut array), 0);
        assert_eq!(array.length, 3);
        array.release.unwrap()(&mut array);
    }
    Ok(())
}

#[test]
fn a_profile_names_the_function_that_faults() -> Result<()> {
    let (mut live, mut loaded) = (Profile::new()?, Profile::new()?);
    let path = Path::new("perf.data");
    let sampling = Sampling {
        events: Some("page-faults"),
        period: 1,
        flags: sys::PMUTRACE_CAPTURE_NO_STACKS,
        path: Some(path),
        ..Default::default()
    };
    live.sample_with(sampling, || {
        thread::spawn(|| touch_pages(1000)).join().unwrap();
        thread::sleep(std::time::Duration::from_millis(150));
    })?;
    loaded.import(Reader::open(path)?)?;
    for profile in [&mut live, &mut loaded] {
        about(
            find(&profile.top()?, "function", "api::touch_pages")["self"].as_f64(),
            1000.0,
        );
        assert_eq!(
            profile.samples(Question::default())?.count()?,
            profile.summary()?.samples
        );
    }
    // Naming them takes thousands more, on the profiler's own thread.
    assert!(live.summary()?.samples < 1100);
    live.export("flame.svg")?;
    assert!(fs::read_to_string("flame.svg").unwrap().contains("<svg"));

    // The profiler's threads wait all the time, and none of that is the program's.
    let waits = Sampling {
        flags: sys::PMUTRACE_CAPTURE_OFF_CPU | sys::PMUTRACE_CAPTURE_NO_STACKS,
        ..Default::default()
    };
    let mut waiting = Profile::new()?;
    waiting.sample_with(waits, || {
        thread::sleep(std::time::Duration::from_millis(60))
    })?;
    let wall = Question {
        event: Some("wall"),
        ..Default::default()
    };
    let by_thread = Question {
        by: sys::PMUTRACE_TOP_BY_THREAD,
        ..wall
    };
    let threads = waiting.top_with(by_thread)?;
    assert!(
        !threads.render(Format::Csv)?.contains("pmutrace-"),
        "{threads}"
    );
    assert!(threads.rows()?.next().unwrap()?["self"].as_f64() > Some(55e6));
    waiting.export_event("waits.folded", wall.event)?;
    let folded = fs::read_to_string("waits.folded").unwrap();
    let weights = folded
        .lines()
        .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap());
    assert!(weights.sum::<f64>() > 55e6);

    let typo = Sampling {
        events: Some("page-fualts"),
        ..Default::default()
    };
    let refused = live.sample_with(typo, || panic!("the work must not run"));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::NotFound);

    let before = open_events();
    let panicked = std::panic::catch_unwind(|| Profile::new()?.sample(|| panic!("in the work")));
    assert!(panicked.is_err() && open_events() == before);
    Ok(())
}

#[test]
fn callers_and_callees_follow_the_stacks() -> Result<()> {
    #[inline(never)]
    fn caller() {
        touch_pages(200)
    }
    let mut profile = Profile::new()?;
    let faults = Sampling {
        events: Some("page-faults"),
        period: 1,
        ..Default::default()
    };
    profile.sample_with(faults, caller)?;
    let above = profile.callers("api::touch_pages", Question::default())?;
    let below = profile.callees("*::caller", Question::default())?;
    about(
        find(&above, "function", "::caller")["weight"].as_f64(),
        200.0,
    );
    about(
        find(&below, "function", "touch_pages")["weight"].as_f64(),
        200.0,
    );
    Ok(())
}

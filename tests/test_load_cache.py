"""The cache of decoded events."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from dbn_files import DAY, GAP, T0, assert_same, book, books, definition, header, write
from processes import TIMEOUT, python_command, run_python

import fxt


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data").mkdir()
    return write(tmp_path / "data" / "es.dbn", books(9) + books(3, T0 + DAY))


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache" / "nested"


def status(data):
    return data.report["cache"]["status"]


def entries(cache):
    return [entry for entry in cache.iterdir() if entry.is_dir()]


def long_file(path, events):
    """Writes MBP-1 records a millisecond apart."""
    records = np.tile(np.frombuffer(book(depth=1), "<u8"), (events, 1))
    records[:, [1, 4]] += np.arange(events, dtype="u8")[:, None] * 10**6
    path.write_bytes(header(schema="mbp-1") + records.tobytes())
    return path


def test_a_cached_dataset_is_the_same_dataset(path, cache):
    plain, written, reused = fxt.load(path), fxt.load(path, cache_dir=cache), fxt.load(path, cache_dir=str(cache))
    assert (status(written), status(reused)) == ("written", "reused")
    apart = {"cache": None, "origin": None}
    for data in (written, reused):
        assert_same(data, plain)
        assert data.report | apart == plain.report | apart


def test_warnings_are_given_again(path, cache):
    write(path, [book(flags=GAP)])
    for expected in ("written", "reused"):
        with pytest.warns(UserWarning, match="gap in the feed"):
            assert status(fxt.load(path, cache_dir=cache)) == expected


def test_each_set_of_options_has_its_own_entry(path, cache):
    choices = [{}, {"multiplier": 5}, {"tick_size": 0.05}, {"max_events": 2}, {"hours": "00:00-00:00 UTC"}]
    for options in 2 * [*choices, {"instrument": "ES"}]:
        assert_same(fxt.load(path, cache_dir=cache, **options), fxt.load(path, **options))
    assert len(entries(cache)) == 6


def test_any_change_to_the_sources_replaces_the_entry(path, cache):
    def rewrite_keeping_size_and_time():
        before = path.stat()
        write(path, books(9, bid=200.0) + books(3, T0 + DAY))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    first = fxt.load(path.parent, cache_dir=cache)
    for change in [
        rewrite_keeping_size_and_time,
        lambda: write(path.with_name("more.dbn"), books(1, T0 + 2 * DAY)),
        lambda: write(path.with_name("definition.dbn"), [definition("ESH4", 0.25, 7)], schema="definition"),
        path.unlink,
    ]:
        change()
        data = fxt.load(path.parent, cache_dir=cache)
        assert status(data) == "stale"
        assert_same(data, fxt.load(path.parent))
    assert len(entries(cache)) == 1
    assert first.to_arrow()["bid_px_00"].to_pylist() == [100] * 12  # its files are gone


@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        lambda file: file.write_bytes(file.read_bytes()[:-8] or b"x"),
        lambda file: file.write_bytes(file.read_bytes() + bytes(480)),
        lambda file: file.write_bytes(file.read_bytes()[:-1] + b"\x55"),
    ],
    ids=["removed", "cut", "extended", "altered"],
)
def test_damage_to_any_file_of_an_entry_is_repaired(path, cache, damage):
    plain = fxt.load(path)
    fxt.load(path, cache_dir=cache).close()
    files = list(entries(cache)[0].iterdir())
    assert len(files) == 12
    for file in files:
        damage(file)
        for expected in ("damaged", "reused"):
            with fxt.load(path, cache_dir=cache) as data:
                assert status(data) == expected, file.name
                assert_same(data, plain)


def test_a_failed_load_leaves_no_entry(path, cache):
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(fxt.DataError, match="truncated"):
        fxt.load(path, cache_dir=cache)
    assert entries(cache) == []


def test_what_cannot_be_cached_is_refused(path):
    with pytest.raises(fxt.SettingError, match="cache_dir: cannot write in .*es.dbn"):
        fxt.load(path, cache_dir=path)
    with pytest.raises(fxt.SettingError, match="cache_dir= is for files"):
        fxt.load(fxt.load(path).to_arrow(), cache_dir=path.parent)
    with pytest.raises(fxt.SettingError, match="cache_dir must be the path of a folder"):
        fxt.load(path, cache_dir=True)


def test_two_processes_fill_one_cache_once(path, cache):
    long_file(path, 200_000)
    script = f"""
        import fxt
        print(flush=True)
        input()
        data = fxt.load({str(path)!r}, cache_dir={str(cache)!r})
        print(data.report["cache"]["status"], len(data))
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    both = [subprocess.Popen(python_command(script), **pipes) for _ in range(2)]
    for process in both:
        process.stdout.readline()
    for process in both:
        print(file=process.stdin, flush=True)
    assert sorted(process.communicate(timeout=TIMEOUT)[0] for process in both) == [
        "reused 200000\n",
        "written 200000\n",
    ]
    assert len(entries(cache)) == 1
    assert_same(fxt.load(path, cache_dir=cache), fxt.load(path))


def test_a_full_disk_is_an_error_that_leaves_nothing(path, cache):
    printed = run_python(f"""
        import resource, fxt
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            fxt.load({str(long_file(path, 5000))!r}, cache_dir={str(cache)!r})
        except fxt.Error as error:
            print(error)
    """)
    assert "books.bin: file too large" in printed
    assert entries(cache) == []


@pytest.mark.parametrize("load", ["fxt.load({})", "fxt.load_many({}).popitem()[1]"])
def test_a_backtest_runs_over_more_events_than_the_process_may_allocate(path, cache, load):
    """The cap is 240 MB over what the interpreter needs, and the dataset 318 MB."""
    printed = run_python(f"""
        import os, re, resource
        os.environ["GOMAXPROCS"] = "4"  # each thread's stack counts as allocated
        import fxt
        fxt.backtest(fxt.synthetic(1000), fxt.imbalance, fee_per_lot=1, device="cpu").summary
        allocated = int(re.search(r"VmData:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024
        resource.setrlimit(resource.RLIMIT_DATA, (allocated + 240_000_000, resource.RLIM_INFINITY))
        path = {str(long_file(path, 1_500_000))!r}
        for _ in range(2):
            data = {load.format(f"path, cache_dir={str(cache)!r}, progress=False")}
            result = fxt.backtest(data, fxt.imbalance, fee_per_lot=1, device="cpu", progress=False)
            print(data.report["cache"]["status"], len(data), len(result.summary))
    """)
    assert printed == "written 1500000 1\nreused 1500000 1\n"

import pytest

from pifr import memory
from pifr.errors import InputError

GIB = 1 << 30


def test_work_that_fits_goes_ahead_and_work_that_cannot_is_refused_with_both_figures():
    memory.require(memory.available() / 2, "half")
    with pytest.raises(InputError, match=r"a giant needs about 1,000,000\.0 GB of memory, and [\d.,]+ GB is left"):
        memory.require(1e15, "a giant")


@pytest.mark.parametrize("granted", [{"MEM_PER_NODE": "1024"}, {"MEM_PER_CPU": "512", "CPUS_ON_NODE": "2"}])
def test_slurm_limits_count(monkeypatch, granted):
    assert memory.available() > GIB
    for name, value in granted.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert memory.available() < GIB


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/jobs/one", "jobs/one/memory.max"),
        ("0::/jobs/one", "jobs/memory.max"),
        ("0::/outside/the/container", "memory.max"),
        ("5:cpu:/\n4:memory:/jobs/one", "memory/jobs/one/memory.limit_in_bytes"),
    ],
)
def test_container_limits_count(monkeypatch, tmp_path, membership, file):
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("max\n")
    assert memory.available() > GIB
    (tmp_path / file).write_text(f"{GIB}\n")
    assert memory.available() < GIB

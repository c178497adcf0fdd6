"""What pifr's modules import, at the top or inside a function."""

import configparser
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("pifr", include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None)


def test_there_is_no_import_circle(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # which raises an error that lists the circle
    assert order.index("pifr.errors") < order.index("pifr.cli")


def test_every_requirement_is_imported(graph):
    config = configparser.ConfigParser()
    config.read(Path(__file__).parent.parent / "setup.cfg")
    required = {canonicalize_name(Requirement(line).name) for line in config["options"]["install_requires"].split()}
    providers = packages_distributions()
    assert required <= {canonicalize_name(name) for module in graph.modules for name in providers.get(module, [])}


def test_only_one_module_asks_numba_to_cache():
    """Numba's own decorator fails in a read-only install with no home folder."""
    sources = (Path(__file__).parent.parent / "pifr").rglob("*.py")
    assert [path.name for path in sources if "cache=True" in path.read_text("utf-8")] == ["stored_kernels.py"]

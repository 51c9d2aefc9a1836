import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from fastmaxent._kernels import simd
from fastmaxent.data import threads
from fastmaxent.solvers import auto, preconditioners, quadratic, visits

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """Keep the oracles from crawling where BLAS's threads would spin against other processes."""
    with threadpool_limits(1):
        yield


@pytest.fixture(params=simd.supported())
def table(request):
    """Run the test on each SIMD table that the CPU has."""
    before = simd.selected()
    simd.select(request.param)
    yield
    simd.select(before)


@pytest.fixture
def eager_threads(monkeypatch):
    """Make even tiny inputs use threads, and several calls in each."""
    monkeypatch.setattr(threads, "_WORK_FOR_A_THREAD", 10)
    monkeypatch.setattr(threads, "_WORK_FOR_A_CALL", 5000)
    monkeypatch.setattr(visits, "_WORK_FOR_A_PART", 0)
    monkeypatch.setattr(visits, "_LEAST_OUTPUTS", 1)
    monkeypatch.setattr(quadratic, "_WORK_TO_SHARE", 0)


@pytest.fixture(params=["narrow", "wide"])
def width(request, monkeypatch):
    """Also treat small problems the way that those with many columns are."""
    if request.param == "wide":
        monkeypatch.setattr(preconditioners, "_MOST_COLUMNS", 0)
        monkeypatch.setattr(auto, "_MILLISECOND", 0)
        monkeypatch.setattr(auto, "_MOST_FACTORED", 0)

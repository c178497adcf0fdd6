import numpy as np
import pytest

from pifr.io.number_lines import joined_lines, spelled


@pytest.mark.parametrize(("dtype", "form"), [(np.float32, "{:.9g}"), (np.float64, "{!r}")])
def test_numbers_are_spelled_as_python_spells_them(dtype, form):
    random = np.random.default_rng(0)
    powers = (10.0 ** np.arange(-7, 11)).astype(dtype)
    edges = [powers, np.nextafter(powers, 0), np.nextafter(powers, np.inf), [0, np.inf, 1e-45, 3e38]]
    spread = random.random(20_000) * 10.0 ** random.integers(-6, 7, 20_000)
    sizes = np.concatenate([*edges, spread, np.arange(5000) / 1024]).astype(dtype)
    numbers = np.concatenate([sizes, -sizes])
    assert joined_lines(spelled(numbers)).decode().split() == list(map(form.format, numbers.tolist()))


def test_columns_of_uneven_texts_are_joined_without_their_padding():
    names = np.array(["Zoë,".encode(), b",", b"a longer name,"])
    assert joined_lines(names, spelled(np.float32([1, -0.5, 20]))).decode() == "Zoë,1\n,-0.5\na longer name,20\n"

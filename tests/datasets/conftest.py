import pytest
from PIL import Image


@pytest.fixture
def tree(tmp_path):
    """Makes files and returns their root. A file is empty, has the given text, or is an image of the given size."""

    def make(*names, root="data"):
        for entry in names:
            for name, content in entry.items() if isinstance(entry, dict) else [(entry, "")]:
                path = tmp_path / root / name
                path.parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, tuple):
                    Image.new("L", content).save(path)
                else:
                    path.write_bytes(content.encode())
        return tmp_path / root

    return make

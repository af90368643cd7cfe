import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """`write(name, text or bytes)` makes a file in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write

import pytest

from skqm.cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder, and return its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main([str(each) for each in arguments]), *capsys.readouterr())

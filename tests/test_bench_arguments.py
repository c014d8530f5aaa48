"""The benchmark refuses bad arguments before it times anything."""

import pytest

from bench.__main__ import parse_arguments


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("one --peer-seconds 0", "--peer-seconds takes a number above 0"),
        ("one --json absent/figures.json", "--json: there is no folder absent"),
        ("real --es-file absent.dbn", "real needs a file for --es-file, and there is no absent.dbn"),
    ],
)
def test_a_bad_argument_is_named(arguments, message, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["bench", *arguments.split()])
    with pytest.raises(SystemExit):
        parse_arguments()
    assert message in capsys.readouterr().err

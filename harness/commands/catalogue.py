"""`list`: the installed methods."""

import pandas as pd

from ...datasets import fields
from ...reports.tables.cells import lay_out, show
from ...reports.tables.formats import Table, records
from ..contract.method import Oracle
from ..contract.network import Network
from ..running import trials
from ..system.isolation import isolated


@isolated()
def list_methods() -> pd.DataFrame:
    """A row for each installed method. One that cannot be loaded has the reason in `error`."""
    plugins, broken = trials.installed()
    lines: list[dict[str, object]] = []
    for plugin in plugins:
        cls = plugin.cls
        described = cls.__doc__ and not cls.__doc__.startswith(f"{cls.__name__}(")
        lines.append(
            {
                "method": plugin.name,
                "description": (cls.__doc__ or "").strip().splitlines()[0] if described else None,
                "params": dict.fromkeys(fields.of(cls)) | _shown(fields.defaults(cls)),
                "network": issubclass(cls, Network),
                "oracle": issubclass(cls, Oracle),
                "in_all": not (cls.slow or cls.downloads),
                "error": None,
            }
        )
    lines += [{"method": name, "params": {}, "error": reason} for name, reason in broken.items()]
    return pd.DataFrame(lines)


def _shown(defaults: dict[str, object]) -> dict[str, object]:
    plain = bool | int | float | str | None
    return {
        name: value if isinstance(value, plain) else str(value) for name, value in defaults.items()
    }


def catalogue_tables(frame: pd.DataFrame) -> list[Table]:
    shared = fields.defaults(Network)

    def settings(line: dict) -> str:
        hidden = shared.items() if line["network"] else ()
        return " ".join(f"{k}={v}" for k, v in line["params"].items() if (k, v) not in hidden)

    lines = records(frame)
    columns = {
        "Method": show("method"),
        "Description": lambda line: line["error"] or line["description"],
        "In --all": show("in_all", lambda yes: "yes" if yes else "no"),
    }
    notes = [f"{line['method']}: {text}" for line in lines if (text := settings(line))]
    notes.append("every network: " + " ".join(f"{k}={v}" for k, v in shared.items()))
    return [
        lay_out(
            "Installed methods, and below them the parameters for --set.", lines, columns, notes
        )
    ]

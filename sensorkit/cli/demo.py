"""The `demo` command."""

from typing import TYPE_CHECKING

import typer

from sensorkit.cli.model import describe_built
from sensorkit.cli.options import HERE, AsJson, Workspace, example
from sensorkit.cli.output import emit, progress_bars, say

if TYPE_CHECKING:
    from sensorkit.api.demo import Demo

app = typer.Typer()


@app.command("demo", epilog=example("sensorkit demo"))
def demo_command(workspace: Workspace = HERE, as_json: AsJson = False) -> None:
    """Measure, build and export, on a synthetic capture."""
    from sensorkit.api.demo import demo

    with progress_bars() as progress:
        result = demo(workspace=workspace, progress=progress)
    emit(result, as_json, _describe)


def _describe(result: "Demo") -> None:
    say(f"Rendered {result.capture}: a synthetic capture, not a real one.")
    say(f"Measured {result.measurement.white_point}, {result.error_deg:.2f}° from the truth.")
    describe_built(result.model)
    say(f"Exported the bundle for firmware and the line: {result.export.folder}")
    say(f"Next: sensorkit report --profile demo --workspace {result.workspace}")

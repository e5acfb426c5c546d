"""`sensorkit source add`, `list` and `remove`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sensorkit.cli import layout
from sensorkit.cli.options import HERE, AsJson, Workspace, example
from sensorkit.cli.output import emit, progress_bars, say, table

if TYPE_CHECKING:
    from sensorkit.api.source import AddedSource, Sources

app = typer.Typer(
    help="Import labelled scenes to train or test on.", epilog=example("sensorkit source list")
)


@app.command(
    "add",
    epilog=example(
        "sensorkit source add old_sensor --d65 0.52,0.64",
        "sensorkit source add field_trip --chart --profile imx586",
    ),
)
def add(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of scenes.")],
    name: Annotated[
        str | None, typer.Option(metavar="NAME", help="The source's name, if not the folder's.")
    ] = None,
    d65: Annotated[
        str | None,
        typer.Option("--d65", metavar="R/G,B/G", help="D65 white point of the scenes' camera."),
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Or that camera's profile.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Label table, if not DIR/labels.csv.")
    ] = None,
    chart: Annotated[
        bool, typer.Option("--chart", help="Label and mask by a ColorChecker in each scene.")
    ] = False,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which camera, if DIR holds several.")
    ] = None,
    licence: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The scenes' licence, for model cards.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard an earlier source of this name.")
    ] = False,
    width: layout.Width = None,
    height: layout.Height = None,
    packing: layout.Packing = None,
    stride: layout.Stride = None,
    cfa: layout.Cfa = None,
    black: layout.Black = None,
    white: layout.White = None,
    workspace: Workspace = HERE,
    as_json: AsJson = False,
) -> None:
    """Import a folder of scenes; run it again to resume or update.

    It reads images or raw captures with a label table, captures with a ColorChecker in each,
    and INTEL-TAU, Cube+, SimpleCube++, NUS-8, C5 and DMCC as they are downloaded.
    """
    from sensorkit.api.source import add_source
    from sensorkit.chromaticity import WhitePoint

    with progress_bars() as progress:
        added = add_source(
            folder,
            name=name,
            d65=None if d65 is None else WhitePoint(*layout.parse_numbers(d65, "--d65", (2,))),
            profile=profile,
            labels=labels,
            chart=chart,
            camera=camera,
            licence=licence,
            layout=layout.make_layout(width, height, packing, stride, cfa, black, white),
            replace=replace,
            workspace=workspace,
            progress=progress,
        )
    emit(added, as_json, _describe_added)


def _describe_added(added: "AddedSource") -> None:
    for gap in added.left_out:
        say(f"Left out {gap.image}: {gap.cause}")
    reused = f", {added.reused_count:,} read earlier" if added.reused_count else ""
    say(f"Source {added.name}: {added.count:,} scenes{reused}, {added.left_out_count:,} left out.")
    white = added.white_points["D65"]
    say(f"Layout: {added.layout}. D65 white: R/G {white.r_over_g:.4f}, B/G {white.b_over_g:.4f}.")
    say(f"Next: sensorkit build-model --profile NAME --source {shlex.quote(added.name)}")


@app.command("list", epilog=example("sensorkit source list"))
def list_(workspace: Workspace = HERE, as_json: AsJson = False) -> None:
    """List the imported sources."""
    from sensorkit.api.source import list_sources

    emit(list_sources(workspace=workspace), as_json, _describe_sources)


def _describe_sources(found: "Sources") -> None:
    rows = []
    for each in found.sources:
        white = each.white_points.get("D65")
        d65 = f"{white.r_over_g:.4f}, {white.b_over_g:.4f}" if white else "none"
        rows.append((each.name, f"{each.count:,}", each.left_out_count, d65, each.layout))
    if rows:
        table(("Source", "Scenes", "Left out", "D65 R/G, B/G", "Layout"), rows)
    else:
        say("No source is imported. `sensorkit source add DIR` imports one.")
    for name in found.unfinished:
        say(f"{name} is unfinished: add it again to resume, or remove it.")
    say("`builtin` ships with sensorkit and is always there.")


@app.command("remove", epilog=example("sensorkit source remove old_sensor"))
def remove(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The source.")],
    workspace: Workspace = HERE,
    as_json: AsJson = False,
) -> None:
    """Delete a source's cache; its scenes and models stay."""
    from sensorkit.api.source import remove_source

    emit(remove_source(name, workspace=workspace), as_json, lambda _: say(f"Removed {name}."))

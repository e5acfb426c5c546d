"""The commands that run a built model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sensorkit.cli import layout
from sensorkit.cli.options import HERE, AsJson, ProfileName, Workspace, example
from sensorkit.cli.output import emit, progress_bars, say, table

if TYPE_CHECKING:
    from sensorkit.api.estimate import Estimates
    from sensorkit.api.evaluate import Evaluation

app = typer.Typer()


@app.command("estimate", epilog=example("sensorkit estimate scene.dng --profile imx586 --out ."))
def estimate_command(
    images: Annotated[
        list[Path], typer.Argument(metavar="IMAGE...", help="Raw captures or linear images.")
    ],
    profile: ProfileName,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the balanced pictures here.")
    ] = None,
    unit_correction: Annotated[
        str | None, typer.Option(metavar="R,B", help="A unit's correction, from `sensorkit line`.")
    ] = None,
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
    """Estimate the light in pictures, and balance them."""
    from sensorkit.api.estimate import estimate

    correction = None
    if unit_correction is not None:
        red, blue = layout.parse_numbers(unit_correction, "--unit-correction", (2,))
        correction = red, blue
    with progress_bars() as progress:
        result = estimate(
            images,
            profile,
            layout=layout.make_layout(width, height, packing, stride, cfa, black, white),
            unit_correction=correction,
            out=out,
            workspace=workspace,
            progress=progress,
        )
    emit(result, as_json, _describe_estimates)


def _describe_estimates(result: "Estimates") -> None:
    say(
        "\n".join(
            f"{each.image}\n  {each.white_point}; "
            f"gains R {each.gains.r:.3f}, B {each.gains.b:.3f}; "
            f"confidence {each.confidence:.2f}"
            + (f"\n  Balanced: {each.balanced}" if each.balanced else "")
            for each in result.estimates
        )
    )


@app.command("evaluate", epilog=example("sensorkit evaluate scenes --profile imx586"))
def evaluate_command(
    dataset: Annotated[
        str, typer.Argument(metavar="DATASET", help="A dataset folder or an imported source.")
    ],
    profile: ProfileName,
    workspace: Workspace = HERE,
    as_json: AsJson = False,
) -> None:
    """Measure a model's error on labelled scenes."""
    from sensorkit.api.evaluate import evaluate

    with progress_bars() as progress:
        result = evaluate(dataset, profile, workspace=workspace, progress=progress)
    emit(result, as_json, describe_evaluation)


def describe_evaluation(result: "Evaluation") -> None:
    say(f"Angular error on {result.count:,} scenes of {result.dataset}, in degrees:")
    rows = []
    for name, s in {"model": result, **result.baselines}.items():
        figures = s.mean_deg, s.median_deg, s.trimean_deg, s.best25_deg, s.worst25_deg
        label = name.replace("_", " ").replace("d65", "D65")
        rows.append((label, *(f"{figure:.2f}" for figure in figures)))
    table(("Method", "Mean", "Median", "Trimean", "Best 25%", "Worst 25%"), rows)

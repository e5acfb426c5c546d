"""The `profile` commands."""

from typing import TYPE_CHECKING, Annotated

import typer

from sensorkit.cli.layout import parse_numbers
from sensorkit.cli.options import HERE, AsJson, Workspace, example
from sensorkit.cli.output import emit, say, table

if TYPE_CHECKING:
    from sensorkit.api.profile import ProfileDetails, ProfileList

app = typer.Typer(help="Create, list and show profiles.", epilog=example("sensorkit profile list"))
Name = Annotated[str, typer.Argument(metavar="NAME", help="The profile's name.")]


@app.command(epilog=example("sensorkit profile create imx766 --white 0.52,0.64"))
def create(
    name: Name,
    white: Annotated[
        str, typer.Option(metavar="R_OVER_G,B_OVER_G", help="The response to a grey, not gains.")
    ],
    illuminant: Annotated[str, typer.Option(metavar="LIGHT", help="Its light.")] = "D65",
    workspace: Workspace = HERE,
    as_json: AsJson = False,
) -> None:
    """Store a white point that is known from elsewhere."""
    from sensorkit.api.profile import create_profile
    from sensorkit.chromaticity import WhitePoint

    typed = WhitePoint(*parse_numbers(white, "--white", (2,)))
    emit(create_profile(name, typed, illuminant=illuminant, workspace=workspace), as_json, _details)


@app.command("list", epilog=example("sensorkit profile list"))
def list_command(workspace: Workspace = HERE, as_json: AsJson = False) -> None:
    """List the profiles in the workspace."""
    from sensorkit.api.profile import list_profiles

    emit(list_profiles(workspace=workspace), as_json, _overview)


@app.command(epilog=example("sensorkit profile show imx586"))
def show(name: Name, workspace: Workspace = HERE, as_json: AsJson = False) -> None:
    """Show a profile's measurements and the state of its model."""
    from sensorkit.api.profile import show_profile

    emit(show_profile(name, workspace=workspace), as_json, _details)


def _overview(result: "ProfileList") -> None:
    if not result.profiles:
        say("No profiles here. `sensorkit measure` and `sensorkit profile create` make one.")
        return
    rows = [
        (p.profile, p.white_point or "none", p.origin or "", " ".join(p.lights), p.model_state)
        for p in result.profiles
    ]
    table(("Profile", "D65 white", "Origin", "Lights", "Model"), rows)


def _details(result: "ProfileDetails") -> None:
    say(f"Profile {result.profile}: {result.path}")
    if result.camera:
        say(f"Camera: {result.camera}")
    say(f"Model: {result.model or result.model_state}")
    latest = {each.light: each for each in result.measurements}
    rows = [
        (m.light, m.white_point, m.origin, m.recorded_at[:10], "yes" * (latest[m.light] is m))
        for m in result.measurements
    ]
    table(("Light", "White point", "Origin", "Date", "Current"), rows)
    for note in dict.fromkeys(each.note for each in latest.values() if each.note):
        say(note)

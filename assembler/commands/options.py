"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

BlueprintFile = Annotated[str, Argument(metavar="BLUEPRINT", help="The blueprint, a TOML file.")]
ResponsesFile = Annotated[str, Argument(metavar="RESPONSES", help="A table with a row per examinee.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, Option(help="The same inputs and seed give the same answer.")]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="Stop by then with the best answer so far.")]
Out = Annotated[str | None, Option(metavar="DIR", help="Write the files of the result into this folder.")]
Method = Annotated[str, Option(metavar="greedy|refined", help="Item by item, or improved by search.")]
Items = Annotated[str | None, Option(metavar="IDS", help="The form's item ids, split by commas.")]
Form = Annotated[str | None, Option(metavar="FILE", help="A forms.csv or result.json.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a blueprint key, as in rule.algebra.min=6.")
]
Lock = Annotated[list[str] | None, Option(metavar="IDS", help="Items that must be in; 2:ID for form 2 alone.")]
Ban = Annotated[list[str] | None, Option(metavar="IDS", help="Items that must stay out; 2:ID for form 2 alone.")]
Without = Annotated[list[str] | None, Option(metavar="RULE", help="Leave a rule out.")]
Model = Annotated[str | None, Option(metavar="FILE", help="The ability model.")]
Abilities = Annotated[str | None, Option(metavar="NAMES", help="The Q-matrix columns, split by commas.")]
Missing = Annotated[str, Option(metavar="CODES", help="More codes for a missing response, split by commas.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")]

"""Commands for a policy that is not adopted yet: `policy try`, `policy test` and `policy learn`."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

import typer

from tonedown.app import show
from tonedown.app.commands.history import AsJson, Channel, Since, Until
from tonedown.app.posts_file import PostsFile
from tonedown.config.settings import Settings, load_settings
from tonedown.contract.errors import Fatal, nearest
from tonedown.formats.posts import ParsedPost
from tonedown.history.select import Selection

app = typer.Typer(help="Try a policy before you adopt it.", no_args_is_help=True, rich_markup_mode=None)
File = Annotated[Path | None, typer.Argument(help="The policy; by default TONEDOWN_POLICY.")]


def _named(file: Path | None, settings: Settings) -> Path:
    if not (path := file or settings.policy):
        raise Fatal("name a policy file, or set TONEDOWN_POLICY")
    return path


@app.command("try")
def try_policy(
    file: Annotated[Path, typer.Argument(help="The new policy.")],
    since: Since = None,
    until: Until = None,
    channel: Channel = None,
    examples: Annotated[int, typer.Option(min=0, help="Of each kind of change.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Decide the stored verdicts again from their scores and texts, and show what would change."""
    from tonedown.app.policy import simulate
    from tonedown.detect.rules import Rules
    from tonedown.pipeline.moderate import Pipeline

    settings, selection = load_settings(), Selection(since, until, channel=channel)
    current = Pipeline(settings).rules
    proposed = Rules.load(file, current.language)
    show.tables(asyncio.run(simulate.changes(settings, current, proposed, selection, examples)), as_json)


async def _stored_posts(settings: Settings, selection: Selection) -> AsyncIterator[list[ParsedPost]]:
    from tonedown.history import stored

    async for verdicts in stored.selected(settings, selection):
        texts = ((verdict, stored.texts_of(verdict, settings)) for verdict in verdicts)
        yield [ParsedPost(verdict["id"], own, None, verdict.get("channel")) for verdict, own in texts if own]


async def _posts_in(file: PostsFile) -> AsyncIterator[list[ParsedPost]]:
    for rows in file.batches(file.settings.batch_size):
        yield [post for row in rows if (post := file.read(row))]


@app.command()
def test(
    file: File = None,
    rule: Annotated[list[str] | None, typer.Option(help="Only this rule. Repeatable.")] = None,
    posts: Annotated[Path | None, typer.Option(help="Also show what it would hold in this file of posts.")] = None,
    stored: Annotated[bool, typer.Option("--stored", help="Or among the stored posts, as --since does.")] = False,
    since: Since = None,
    until: Until = None,
    channel: Channel = None,
    examples: Annotated[int, typer.Option(min=0, help="Posts to show for each rule.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Show how a community's rules do on their own examples, each left out in turn, and what they would hold."""
    from tonedown.app.policy import check_rules
    from tonedown.app.policy.matcher import Matcher
    from tonedown.detect.rules import Rules
    from tonedown.english import ENGLISH

    settings, selection = load_settings(), Selection(since, until, channel=channel)
    policy = Rules.load(path := _named(file, settings), ENGLISH).policy
    if not policy.rules:
        raise Fatal(f"{path} has no [rules]")
    if unknown := [name for name in rule or () if name not in policy.rules]:
        raise Fatal(f"--rule: {path} has no rule {unknown[0]}; {nearest(unknown[0], policy.rules)}")
    chosen = {name: policy.rules[name] for name in rule or policy.rules}
    rules = Rules(type(policy).model_validate(policy.model_dump(exclude_unset=True) | {"rules": chosen}), ENGLISH)
    source = PostsFile(posts, None, settings) if posts else None
    if not (others := source or stored or selection != Selection()) and not rules.has_plain_rules:
        raise Fatal("terms and patterns have no examples to try: give --posts or --stored")

    async def run() -> show.Tables:
        async with contextlib.aclosing(Matcher(settings)) as matcher:
            tables = await check_rules.on_examples(chosen, matcher)
            if others:
                batches = _posts_in(source) if source else _stored_posts(settings, selection)
                tables |= await check_rules.on_posts(batches, rules, matcher, examples)
            return tables

    show.tables(asyncio.run(run()), as_json)
    raise typer.Exit(int(bool(source and source.refused)))


@app.command()
def learn(
    out: Annotated[Path, typer.Option(dir_okay=False, help="The policy file to write, which may be the same one.")],
    file: File = None,
    as_json: AsJson = False,
) -> None:
    """Add the posts that moderators ruled on to the examples of the rules in plain words."""
    from tonedown.app.history import corrections
    from tonedown.app.policy.learn import with_rulings

    settings = load_settings()
    path = _named(file, settings)
    if not out.parent.is_dir():
        raise Fatal(f"--out: there is no folder {out.parent}")
    text, tables = with_rulings(path, asyncio.run(corrections.matches(settings)), settings)
    out.write_text(text, encoding="utf-8")
    show.tables(tables, as_json)
    print(show.safe(f"Wrote {out}: read the new examples, and run `tonedown policy test` on it"), file=sys.stderr)

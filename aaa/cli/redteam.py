import click


@click.group("redteam")
def command() -> None:
    """Benchmark a chat model's safety on red-team prompts."""

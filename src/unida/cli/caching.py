"""`unida cache`."""

from contextlib import closing
from typing import Annotated

from typer import Option


def cache(clear: Annotated[bool, Option("--clear", help="Empty it.")] = False) -> None:
    """Show or clear the cache of embeddings and decoded images."""
    from unida.backbones.cache import Cache, clear_cache

    if clear:
        clear_cache()
    with closing(Cache()) as opened:
        print(f"{opened.file}: {len(opened):,} entries, {opened.size() / 1e9:.2f} of at most {opened.limit / 1e9:g} GB")

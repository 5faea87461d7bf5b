"""`unida methods` and `cache`."""

from contextlib import closing
from typing import Annotated

from typer import Argument, Option

from unida.cli.printing import print_table


def methods(method: Annotated[str | None, Argument(metavar="[METHOD]", help="Show its settings.")] = None) -> None:
    """List the methods, or one method's settings under each of its recipes."""
    from unida.methods import METHODS, find_method

    if method is None:
        print_table(
            ("Method", "Recipes"), ((name, ", ".join(["quick", *find_method(name).recipes])) for name in METHODS)
        )
        return
    found = find_method(method)
    recipes = {name: found.configure(name, {}).model_dump() for name in ("quick", *found.recipes)}
    rows = (
        [key, *("-" if each[key] is None else str(each[key]) for each in recipes.values())] for key in recipes["quick"]
    )
    print_table(("Setting", *recipes), rows)
    print("Change one with --set KEY=VALUE. A dash is chosen from the data or the backbone.")


def cache(clear: Annotated[bool, Option("--clear", help="Empty it.")] = False) -> None:
    """Show or clear the cache of embeddings and decoded images."""
    from unida.features.cache import Cache

    with closing(Cache()) as opened:
        if clear:
            opened.clear()
        print(f"{opened.file}: {len(opened):,} entries, {opened.size() / 1e9:.2f} of at most {opened.limit / 1e9:g} GB")

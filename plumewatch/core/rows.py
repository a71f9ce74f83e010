"""For the few queries that every frame needs. Django takes ten times as long to build one as the database to run it."""

from collections.abc import Collection, Mapping
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model


def update_rows(
    model: type[Model], rows: Collection[tuple[int, Mapping[str, Any]]], *, added: Collection[str] = ()
) -> None:
    """Each row is a key with plain values for the same fields. Those that are `added` count on from what is there."""
    if not rows:
        return
    database, meta = connections[DEFAULT_DB_ALIAS], model._meta
    fields: dict[str, Any] = {name: meta.get_field(name) for name in next(iter(rows))[1]}
    quoted = database.ops.quote_name
    changes = ", ".join(
        ("{0} = {0} + %s" if name in added else "{0} = %s").format(quoted(field.column))
        for name, field in fields.items()
    )
    with database.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {quoted(meta.db_table)} SET {changes} WHERE {quoted(str(meta.pk.column))} = %s",
            [
                [*(field.get_db_prep_save(values[name], database) for name, field in fields.items()), pk]
                for pk, values in rows
            ],
        )

"""The alphas and columns of a walk forward: cut to each span, or fitted on each fold."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from fxt._backtest import Data, _check_alphas
from fxt._dataset import Dataset
from fxt._errors import DataError, SettingError
from fxt._inputs import each_column, named_columns
from fxt._instruments import alphas_by_instrument, columns_by_instrument, names_any
from fxt._signal import is_computed
from fxt._spans import Calendar, Source, Span, is_fit, source
from fxt._values import kind_of


class _Key(NamedTuple):
    """An input. The alphas have no `column`, and what goes with all of the data has no `instrument`."""

    column: str | None
    instrument: str | None = None

    def __str__(self) -> str:
        own = "alphas" if self.column is None else f'columns["{self.column}"]'
        return own if self.instrument is None else f'{own}["{self.instrument}"]'


class WalkInputs:
    """Gives each span its view of the data, with its alphas and columns."""

    def __init__(self, data: Data, alphas: Any, columns: Any) -> None:
        given: dict[_Key, Any]
        self._calendars: dict[str | None, Calendar]
        if isinstance(data, Dataset):
            named = {} if columns is None else each_column(columns, len(data))
            given = {_Key(None): alphas} | {_Key(name): values for name, values in named.items()}
            self._calendars = {None: Calendar(data)}
        else:
            given = dict(_of_several(data, alphas, columns))
            self._calendars = {name: Calendar(one) for name, one in data.items()}
        for key in (key for key in given if key.instrument is not None and key.instrument not in self._calendars):
            raise SettingError(f"{key} is for no instrument of the data, which has {list(self._calendars)!r:.200}")
        self.column_names = list(dict.fromkeys(key.column for key in given if key.column is not None))
        self._fits = {key: values for key, values in given.items() if is_fit(values)}
        self._sources = {
            key: source(self._calendars[key.instrument], values, str(key))
            for key, values in given.items()
            if key not in self._fits
        }
        self.fitted = bool(self._fits)

    def fit(self, span: Span) -> None:
        """An instrument without events in the span keeps its last fit."""
        train = self._view(span)
        for key, fit in self._fits.items():
            if (own := _part(train, key)) is not None:
                self._sources[key] = _fitted(fit, own, key)

    def of(self, span: Span) -> tuple[Data, Any, dict[str, Any]]:
        """Returns the view, alphas and columns. They leave out an instrument that has no events, or has had no fit."""
        view = self._view(span)
        if not isinstance(view, Dataset):
            unfitted = {key.instrument for key in self._fits if key not in self._sources}
            if not (view := {name: one for name, one in view.items() if name not in unfitted}):
                raise DataError(f"no instrument of {span} had traded on the days of a fit; give more train_days")
        parts: dict[Any, Any] = {}
        for key, part in self._sources.items():
            if key.instrument is None:
                parts[key.column] = part(view, span)
            elif (own := _part(view, key)) is not None:
                parts.setdefault(key.column, {})[key.instrument] = part(own, span)
        return view, parts.pop(None, None), parts

    def _view(self, span: Span) -> Data:
        views = {name: own.data.between(*span) for name, own in self._calendars.items() if own.trades_in(span)}
        return views[None] if None in views else {str(name): view for name, view in views.items()}


def _part(view: Data, key: _Key) -> Data | None:
    return view if key.instrument is None or isinstance(view, Dataset) else view.get(key.instrument)


def _of_several(data: Mapping[str, Dataset], alphas: Any, columns: Any) -> Iterator[tuple[_Key, Any]]:
    """Spreads the inputs over the instruments, apart from the functions that are fitted on them all at once."""
    if is_fit(alphas):
        yield _Key(None), alphas
    elif alphas is not None:
        _check_alphas(alphas)
        yield from ((_Key(None, name), own) for name, own in alphas_by_instrument(alphas, data).items())
    for name, values in ({} if columns is None else named_columns(columns, 0)).items():
        for choice, inner in ({name: values} if names_any(values, data) else each_column({name: values}, 0)).items():
            if is_fit(inner):
                yield _Key(choice), inner
                continue
            for instrument, own in columns_by_instrument({choice: inner}, data).items():
                yield from ((_Key(column, instrument), one) for column, one in own.items())


def _fitted(fit: Callable[[Data], Any], train: Data, key: _Key) -> Source:
    signal = fit(train)
    if is_computed(signal) and key.column is None:
        return lambda view, span: signal
    if not is_fit(signal):
        wanted = "a Model, or a function from a view to its alphas" if key.column is None else "a function of a view"
        raise SettingError(
            f"the function given as {key} returned {'None' if signal is None else kind_of(signal)}, but it is called "
            f"on training days only and must return {wanted}; if it learns nothing from its days, pass "
            "lambda train: function"
        )
    return lambda view, span: signal(view)

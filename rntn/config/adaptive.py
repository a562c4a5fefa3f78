"""Adaptive search, by Optuna's ask and tell.

The search keeps no state of its own. Its sampler is seeded and finished jobs are not trained
again, so the same command replays a search that was killed, and goes on from where it stopped.
"""

import logging
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import yaml
from annotated_types import Ge

from rntn.config.adapter import Outcome, logging_restored
from rntn.config.overrides import key_of
from rntn.config.search import Interval, Space
from rntn.errors import InputError
from rntn.storage import write_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AdaptiveSettings:
    round_size: Annotated[int, Ge(1)]
    random_trials: Annotated[int, Ge(0)]


def optimise(
    space: Space,
    settings: AdaptiveSettings,
    launch: Callable[[list[list[str]], int], Sequence[Outcome]],
    folder: Path,
) -> dict[str, Any] | None:
    """Search for the best mean dev metric over the seeds and folds. Saves and returns the best."""
    space, trials = _with_choices_drawn(space), space.search.samples
    if not (space.drawn and trials):
        raise InputError(
            "an adaptive search needs a range and the number of trials, as in "
            "'optimizer.lr=interval(0.01,0.1)' search.samples=20"
        )
    repeats, study, best = space.points(trials), _study(space.search.seed, settings), None
    for first in range(0, trials, settings.round_size):
        asked = [study.ask() for _ in range(min(settings.round_size, trials - first))]
        draws = [[_suggest(trial, *each) for each in space.drawn.items()] for trial in asked]
        jobs = [[*repeat, *draw] for draw in draws for repeat in repeats]
        outcomes = launch(jobs, first * len(repeats))
        for at, (trial, draw) in enumerate(zip(asked, draws, strict=True)):
            own = outcomes[at * len(repeats) : (at + 1) * len(repeats)]
            score = _mean(own)
            gain = -score if own[0].lower_is_better else score
            _tell(study, trial, gain)
            shown = "failed" if math.isnan(score) else f"{score:.4g}"
            log.info("trial %d: %s  %s", trial.number, shown, " ".join(draw))
            if not math.isnan(score) and study.best_trial.number == trial.number:
                runs = [str(each.folder) for each in own]
                best = {"trial": trial.number, "value": score, "overrides": draw, "runs": runs}
    if best:
        write_text(folder / "best.yaml", yaml.safe_dump(best, sort_keys=False))
        log.info("the best is trial %d: %s", best["trial"], " ".join(best["overrides"]))
    return best


def _with_choices_drawn(space: Space) -> Space:
    """Only seeds and folds stay a grid, because a mean over models or rates means nothing."""
    choices: dict[str, Any] = {
        key: [override.partition("=")[2] for override in overrides]
        for key, overrides in space.grid.items()
        if len(overrides) > 1 and key_of(key).rpartition(".")[2] not in ("seed", "fold")
    }
    grid = {key: overrides for key, overrides in space.grid.items() if key not in choices}
    return replace(space, grid=grid, drawn=space.drawn | choices)


def _study(seed: int, settings: AdaptiveSettings) -> Any:
    try:
        import optuna
    except ImportError as error:
        raise InputError("adaptive search needs Optuna: pip install '.[optuna]'") from error
    with warnings.catch_warnings(), logging_restored(["optuna"]):
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        optuna.logging.set_verbosity(logging.WARNING)
        # The "constant liar" keeps the trials of one round apart.
        sampler = optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=settings.random_trials, constant_liar=True
        )
        return optuna.create_study(direction="maximize", sampler=sampler)


def _suggest(trial: Any, key: str, values: Interval | list[str]) -> str:
    if not isinstance(values, Interval):
        return f"{key}={trial.suggest_categorical(key, values)}"
    suggest = trial.suggest_int if isinstance(values.low, int) else trial.suggest_float
    low, high = sorted((values.low, values.high))
    return f"{key}={values.format(suggest(key, low, high, log=values.log))}"


def _mean(outcomes: Sequence[Outcome]) -> float:
    """NaN if any of the jobs failed."""
    if any(each.error for each in outcomes):
        return math.nan
    if any(each.return_value is None for each in outcomes):
        raise InputError("these jobs have no dev metric, which an adaptive search needs")
    return fmean(each.return_value for each in outcomes)


def _tell(study: Any, trial: Any, gain: float) -> None:
    from optuna.trial import TrialState

    if math.isnan(gain):
        study.tell(trial, state=TrialState.FAIL)
    else:
        study.tell(trial, gain)

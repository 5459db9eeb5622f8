"""The best PNG that fits a number of bytes."""

import math

import numpy as np

from quantize.compression.encoder import BEST_LEVEL, Candidate, Choice, Draft, Encoder
from quantize.compression.guard import Damage
from quantize.compression.places import Places
from quantize.compression.rate_control import (
    FULL_ENOUGH,
    HIGHEST_LAMBDA,
    BudgetSearch,
)

# Numbers of colours to try, each row from its start for as long as fewer do better. From 16 down
# pixels share a byte, which halves the copies and doubles the window, so that is a fresh start.
LADDERS = (256, 112, 48, 24), (16, 8, 4, 2)
REHEARSED_PIXELS = 1_000_000
FEWEST_SAMPLED_PIXELS = 3 * REHEARSED_PIXELS  # Below this, trials on bands save too little.
FIRST_LAMBDA, FINE_LAMBDA = 3.0, 0.5
PHOTO_SAVING = 0.95  # A first guess at final over draft size; on artwork it must be measured.
LOSS_ELASTICITY = 4  # Loss falls as about this power of the bytes, which evens out near misses.
CLOSE_RACE = 1.2  # Searches whose drafts lose at most this many times the best's are finished too.
# Below this lambda more colours always win, unless the palette's own bytes matter.
FEWER_COLORS_FROM, SMALL_BUDGET = 2.0, 20_000

Search = BudgetSearch[Draft, Candidate]


def _search(
    encoder: Encoder, k: int, budget: int, first: float, saving: float, part: Places | None = None
) -> Search:
    copies_far = encoder.places.drawnness > 0  # In a photo they gain nothing.

    def finished(draft: Draft) -> Candidate:
        choice = encoder.polish(draft.choice, part)
        return encoder.encode(choice, BEST_LEVEL)._replace(score=encoder.judge(choice, part).score)

    return BudgetSearch(
        lambda rd_lambda: encoder.draft(encoder.choose(k, rd_lambda, part, copies_far)),
        finished,
        budget,
        first,
        saving,
    )


def _prepare(encoder: Encoder) -> None:
    if encoder.exact:
        return
    verdict = encoder.judge(encoder.choose(encoder.most, FIRST_LAMBDA))
    encoder.attend_to(Damage.of(verdict, encoder.places))
    if not encoder.places.drawnness:
        encoder.rehearse(encoder.places.bands(REHEARSED_PIXELS), FIRST_LAMBDA)


def _trial_part(encoder: Encoder) -> Places | None:
    """Bands of a large photo, whose bytes are spread evenly enough to stand for the whole."""
    is_still_photo = not (encoder.places.drawnness or encoder.picture.clip or encoder.border)
    is_large = encoder.places.kinds.size >= FEWEST_SAMPLED_PIXELS
    return encoder.places.bands(REHEARSED_PIXELS) if is_still_photo and is_large else None


def _promising(encoder: Encoder, budget: int, part: Places | None) -> dict[Search, float]:
    """Searches with different numbers of colours, each near the budget, and their losses."""

    def loss_of(search: Search) -> float:
        if search.fullness > 1 / FULL_ENOUGH and search.rd_lambda == HIGHEST_LAMBDA:
            return math.inf
        loss = 100 - encoder.judge(search.draft.choice, part).score
        return loss * max(search.fullness, FULL_ENOUGH) ** LOSS_ELASTICITY

    last = _search(encoder, encoder.most, budget, FIRST_LAMBDA, PHOTO_SAVING, part)
    if encoder.places.drawnness:
        last.measure()
    last.approach()
    if last.rd_lambda < FEWER_COLORS_FROM and budget >= SMALL_BUDGET:
        return {last: 0.0}
    losses = {last: loss_of(last)}
    for ladder in LADDERS:
        previous = losses[last] if ladder is LADDERS[0] else math.inf
        for k in (k for k in ladder if k < encoder.most):
            finest = encoder.judge(encoder.choose(k, FINE_LAMBDA, part), part)
            if 100 - finest.score >= min(losses.values()):
                break
            last = _search(encoder, k, budget, last.rd_lambda / 2, last.saving, part)
            last.approach()
            losses[last] = loss_of(last)
            if losses[last] > previous:
                break
            previous = losses[last]
    return losses


def _finish(search: Search) -> Candidate | None:
    """Its best file, if one fits."""
    candidate = search.finish()
    if candidate and search.rd_lambda < FINE_LAMBDA / 2:
        # Where the palette is the limit, more bytes can buy mere grain.
        coarser = search.finished(search.draft_at(FINE_LAMBDA))
        if len(coarser.data) <= search.budget:
            return max(candidate, coarser, key=_score)
    return candidate


def _score(candidate: Candidate) -> float:
    return candidate.score or 0


def _race(encoder: Encoder, budget: int, part: Places | None = None) -> dict[Search, Candidate]:
    """The files that fit, from the searches that come close to the best."""
    losses = _promising(encoder, budget, part)
    fitting: dict[Search, Candidate] = {}
    for search in sorted(losses, key=losses.__getitem__):
        if fitting and losses[search] > CLOSE_RACE * min(losses.values()):
            break
        if candidate := _finish(search):
            fitting[search] = candidate
    return fitting


def _by_trials(encoder: Encoder, budget: int, part: Places) -> Candidate | None:
    """Race on a part, and take only the winner to the whole picture."""
    one_pixel = Choice(encoder.palette(encoder.most), np.zeros((1, 1, 1), np.uint8))
    overhead = len(encoder.draft(one_pixel).data)  # The metadata is as long in the part's files.
    share = part.kinds.size / encoder.places.kinds.size
    trials = _race(encoder, round(overhead + share * (budget - overhead)), part)
    if not trials:
        return None
    won = max(trials, key=lambda search: _score(trials[search]))
    k = len(won.draft.choice.palette)
    search = _search(encoder, k, budget, won.rd_lambda, won.saving)
    search.approach()
    return _finish(search)


def for_size(encoder: Encoder, budget: int) -> Candidate:
    """If nothing fits, the smallest."""
    _prepare(encoder)
    if (part := _trial_part(encoder)) and (candidate := _by_trials(encoder, budget, part)):
        return candidate
    if fitting := _race(encoder, budget):
        return max(fitting.values(), key=_score)
    end = _search(encoder, min(encoder.most, 2), budget, HIGHEST_LAMBDA, 1)
    return end.finished(end.draft)

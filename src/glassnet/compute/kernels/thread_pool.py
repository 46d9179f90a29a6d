"""Runs a program's stages, alone or with worker threads.

The leader posts each stage in the pool's state under a new ticket. Every thread then claims its own part first, so that
data stays with one core, and after it any part still unclaimed, so that nobody waits for a worker that is asleep.
"""

from numba.extending import register_jitable

from glassnet.compute.jobs import PoolState, RunJob, Source
from glassnet.compute.kernels import machine
from glassnet.compute.kernels.machine import atomic_add, atomic_max, call, call_each, publish, watch, word

TICKET, STAGE, GIVE_WAY, DONE = PoolState.TICKET, PoolState.STAGE, PoolState.GIVE_WAY, PoolState.DONE
RUNNING, CLAIMS, SPACING = PoolState.RUNNING, PoolState.CLAIMS, PoolState.SPACING
PART_BITS = 8  # A ticket's low bits hold its stage's number of parts, so that a late worker claims none beyond them.
SPINS_BEFORE_GIVING_WAY = 512
SPINS_BEFORE_SLEEP = 64 * SPINS_BEFORE_GIVING_WAY


@register_jitable
def _take_parts(state: int, ticket: int, member: int) -> None:
    parts = ticket & ((1 << PART_BITS) - 1)
    for turn in range(parts):
        part = (member + turn) % parts
        claim = CLAIMS + part * SPACING
        if watch(state, claim) < ticket and atomic_max(state, claim, ticket) < ticket:
            call_each(word(word(state, STAGE), part))
            atomic_add(state, DONE, 1)


@register_jitable
def _idle(state: int, spins: int) -> int:
    machine.pause()
    if spins % SPINS_BEFORE_GIVING_WAY == SPINS_BEFORE_GIVING_WAY - 1:
        call(word(state, GIVE_WAY), 0)
    return spins + 1


def lead() -> Source:
    read_job = machine.reader(RunJob)

    def kernel(address: int) -> None:
        state, stages = read_job(address)
        mode = machine.flush_subnormals()
        if state:
            publish(state, RUNNING, 1)
        number = 0
        while word(stages, number):
            stage = word(stages, number)
            number += 1
            parts = 0
            while word(stage, parts):
                parts += 1
            if state == 0 or parts == 1:
                for part in range(parts):
                    call_each(word(stage, part))
                continue
            all_done = watch(state, DONE) + parts
            ticket = ((word(state, TICKET) >> PART_BITS) + 1 << PART_BITS) + parts
            machine.set_word(state, STAGE, stage)
            publish(state, TICKET, ticket)
            _take_parts(state, ticket, 0)
            spins = 0
            while watch(state, DONE) < all_done:
                spins = _idle(state, spins)
        if state:
            publish(state, RUNNING, 0)
        machine.restore_mode(mode)

    return machine.translated(kernel)


def work() -> Source:
    def kernel(address: int) -> None:
        state, member = word(address, 0), word(address, 1)
        mode = machine.flush_subnormals()
        seen = spins = 0
        while spins < SPINS_BEFORE_SLEEP or watch(state, RUNNING):  # Only Python can wake a worker.
            ticket = watch(state, TICKET)
            if ticket == seen or member >= ticket & ((1 << PART_BITS) - 1):
                spins = _idle(state, spins)
            else:
                _take_parts(state, ticket, member)
                seen, spins = ticket, 0
        machine.restore_mode(mode)

    return machine.translated(kernel)


def in_turn() -> Source:
    """Its job is a list of calls."""
    return machine.translated(lambda calls: call_each(calls))

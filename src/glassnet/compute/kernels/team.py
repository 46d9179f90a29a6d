"""Runs a program's stages, alone or with helper threads.

The leader posts each stage on a board under a new ticket. Every thread then claims its own part first, so that data
stays with one core, and after it any part still unclaimed, so that nobody waits for a helper that is asleep.
"""

from numba.extending import register_jitable

from glassnet.compute.compiler import Source
from glassnet.compute.jobs import Board, RunJob
from glassnet.compute.kernels import machine
from glassnet.compute.kernels.machine import atomic_add, atomic_max, call, call_each, publish, watch, word

TICKET, STAGE, GIVE_WAY, DONE = Board.TICKET, Board.STAGE, Board.GIVE_WAY, Board.DONE
RUNNING, CLAIMS, SPACING = Board.RUNNING, Board.CLAIMS, Board.SPACING
PART_BITS = 8  # A ticket's low bits hold its stage's number of parts, so that a late helper claims none beyond them.
SPINS_BEFORE_GIVING_WAY = 512
SPINS_BEFORE_SLEEP = 64 * SPINS_BEFORE_GIVING_WAY


@register_jitable
def _take_parts(board: int, ticket: int, member: int) -> None:
    parts = ticket & ((1 << PART_BITS) - 1)
    for turn in range(parts):
        part = (member + turn) % parts
        claim = CLAIMS + part * SPACING
        if watch(board, claim) < ticket and atomic_max(board, claim, ticket) < ticket:
            call_each(word(word(board, STAGE), part))
            atomic_add(board, DONE, 1)


@register_jitable
def _idle(board: int, spins: int) -> int:
    machine.pause()
    if spins % SPINS_BEFORE_GIVING_WAY == SPINS_BEFORE_GIVING_WAY - 1:
        call(word(board, GIVE_WAY), 0)
    return spins + 1


def lead() -> Source:
    read_job = machine.reader(RunJob)

    def kernel(address: int) -> None:
        board, stages = read_job(address)
        mode = machine.flush_subnormals()
        if board:
            publish(board, RUNNING, 1)
        number = 0
        while word(stages, number):
            stage = word(stages, number)
            number += 1
            parts = 0
            while word(stage, parts):
                parts += 1
            if board == 0 or parts == 1:
                for part in range(parts):
                    call_each(word(stage, part))
                continue
            all_done = watch(board, DONE) + parts
            ticket = ((word(board, TICKET) >> PART_BITS) + 1 << PART_BITS) + parts
            machine.set_word(board, STAGE, stage)
            publish(board, TICKET, ticket)
            _take_parts(board, ticket, 0)
            spins = 0
            while watch(board, DONE) < all_done:
                spins = _idle(board, spins)
        if board:
            publish(board, RUNNING, 0)
        machine.restore_mode(mode)

    return machine.translated(kernel)


def assist() -> Source:
    def kernel(address: int) -> None:
        board, member = word(address, 0), word(address, 1)
        mode = machine.flush_subnormals()
        seen = spins = 0
        while spins < SPINS_BEFORE_SLEEP or watch(board, RUNNING):  # Only Python can wake a helper.
            ticket = watch(board, TICKET)
            if ticket == seen or member >= ticket & ((1 << PART_BITS) - 1):
                spins = _idle(board, spins)
            else:
                _take_parts(board, ticket, member)
                seen, spins = ticket, 0
        machine.restore_mode(mode)

    return machine.translated(kernel)

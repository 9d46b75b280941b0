"""A failing record's retries, on a loop whose timers the test fires by hand."""

import asyncio

from heeler.supervisor.engine.reconciler import Reconciler


def test_a_failing_record_has_one_timer_which_backs_off_until_it_succeeds():
    attempts, stuck, timers, broken = [], [], [], True

    async def advance(key):
        attempts.append(key)
        if broken:
            raise OSError("not now")

    async def story():
        nonlocal broken
        loop = asyncio.get_running_loop()
        reconciler = Reconciler(advance, lambda key, _: stuck.append(key))

        def call_later(seconds, *call):
            timers.append((seconds, call, loop.call_at(loop.time() + 3600, *call)))
            return timers[-1][2]

        def pending():
            return [seconds for seconds, _, timer in timers if not timer.cancelled()]

        async def after(action, *arguments):
            action(*arguments)
            await asyncio.gather(*reconciler.tasks)

        loop.call_later = call_later
        await after(reconciler.wake, "a")
        assert (pending(), stuck) == ([2], [])
        for pause in (4, 8, 16, 16):
            await after(*timers[-1][1])
            assert pending() == [pause]
        assert set(stuck) == {"a"}

        await after(reconciler.remind, "a")
        assert len(attempts) == 5
        for _ in range(30):
            await after(reconciler.wake, "a")
        assert (len(attempts), pending()) == (35, [16])

        broken = False
        await after(reconciler.retry_now)
        assert (len(attempts), pending()) == (36, [])
        broken = True
        await after(reconciler.remind, "a")
        assert pending() == [2]

    asyncio.run(story())


def test_a_record_that_is_pruned_under_its_task_has_not_failed(caplog):
    records = {"a": "closed"}

    async def advance(key):
        records.clear()
        return records[key]

    asyncio.run(Reconciler(advance, among=records).attend("a", 60))
    assert not caplog.records

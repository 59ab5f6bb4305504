import asyncio

from cdlcca_service.recommending.micro_batching import MicroBatcher


def test_requests_are_batched_by_kind_and_none_joins_work_that_has_begun():
    groups, begun, go_on = [], asyncio.Event(), asyncio.Event()

    async def negate(numbers):
        groups.append(list(numbers))
        begun.set()
        await go_on.wait()
        return [-number for number in numbers]

    async def ask_all():
        batcher = MicroBatcher(negate)
        early = asyncio.gather(*(batcher.submit(number == 5, number) for number in range(40)))
        await begun.wait()
        late = asyncio.create_task(batcher.submit(True, 40))
        go_on.set()
        return [*await early, await late]

    assert asyncio.run(ask_all()) == [-number for number in range(41)]
    assert sorted(map(len, groups)) == [1, 1, 7, 32]

import asyncio

from cdlcca_service.gathering import Gatherer


def test_questions_are_grouped_by_kind_and_none_joins_work_that_has_begun():
    groups, begun, go_on = [], asyncio.Event(), asyncio.Event()

    async def negate(numbers):
        groups.append(list(numbers))
        begun.set()
        await go_on.wait()
        return [-number for number in numbers]

    async def ask_all():
        gatherer = Gatherer(negate)
        early = asyncio.gather(*(gatherer.ask(number == 5, number) for number in range(40)))
        await begun.wait()
        late = asyncio.create_task(gatherer.ask(True, 40))
        go_on.set()
        return [*await early, await late]

    assert asyncio.run(ask_all()) == [-number for number in range(41)]
    assert sorted(map(len, groups)) == [1, 1, 7, 32]

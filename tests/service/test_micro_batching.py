import asyncio
from types import SimpleNamespace

from cdlcca_service.recommending.micro_batching import MicroBatcher
from cdlcca_service.web.corking import CorkedTransport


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


def test_a_head_and_its_body_are_sent_together_and_nothing_waits_past_a_turn():
    sent = []
    wire = SimpleNamespace(
        write=sent.append, is_closing=lambda: None in sent, close=lambda: sent.append(None)
    )

    async def answer():
        transport = CorkedTransport(wire, asyncio.get_running_loop())
        for data in (b"head", b"body", b"continue"):
            transport.write(data)
        assert sent == [b"headbody"]
        await asyncio.sleep(0)
        transport.write(b"refusal")
        transport.close()
        transport.write(b"too late")
        await asyncio.sleep(0)

    asyncio.run(answer())
    assert sent == [b"headbody", b"continue", b"refusal", None]

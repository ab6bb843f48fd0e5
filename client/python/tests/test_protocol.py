"""What goes over the wire, and faults on cue, seen from a scripted grpcio server."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from wavesmith.v1.compiler_pb2 import CompileRequest, CompileResponse

from wavesmith import Client, Module, Refused, ServerError

DONE = CompileResponse(output=b"code", report={})
KILLED = CompileResponse(report={"refused": True, "retryable": True})


@pytest.fixture
def scripted():
    """Gives a client, the replies that the server will send, and the requests that it has had."""
    replies, requests = [], []

    def compile(data, context):
        requests.append((CompileRequest.FromString(data), context.time_remaining()))
        reply = replies.pop(0)
        if isinstance(reply, grpc.StatusCode):
            context.abort(reply, "on cue")
        return reply.SerializeToString()

    methods = {"Compile": grpc.unary_unary_rpc_method_handler(compile)}
    handler = grpc.method_handlers_generic_handler("wavesmith.v1.Compiler", methods)
    with ThreadPoolExecutor(1) as pool:
        server = grpc.server(pool, [handler])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        yield Client(f"http://127.0.0.1:{port}"), replies, requests
        server.stop(0).wait()


def test_only_what_is_missing_is_uploaded_and_the_deadline_is_sent(scripted):
    client, replies, requests = scripted
    library = bytes(1 << 10)
    replies += [CompileResponse(missing=[Module(library).digest]), DONE]
    assert (
        client.compile("IR", "gfx942", libraries=[library], timeout=100).output
        == b"code"
    )
    sent = [(request.module.data, request.libraries[0].data) for request, _ in requests]
    assert sent == [(b"", b""), (b"", library)]
    assert all(0 < seconds < 103 for _, seconds in requests)


def test_passing_faults_are_retried_a_few_times(scripted):
    client, replies, requests = scripted
    replies += [KILLED, grpc.StatusCode.UNAVAILABLE, DONE]
    assert client.compile("IR", "gfx942").output == b"code"
    replies += [KILLED] * 5
    with pytest.raises(Refused):
        client.compile("IR", "gfx942")
    assert len(requests) == 3 + 4


def test_an_error_without_retry_info_is_final(scripted):
    client, replies, requests = scripted
    replies.append(grpc.StatusCode.RESOURCE_EXHAUSTED)
    with pytest.raises(ServerError, match="on cue") as caught:
        client.compile("IR", "gfx942")
    assert (caught.value.code, caught.value.retry_after, len(requests)) == (8, None, 1)

import socket
import tempfile

import pytest
from web.stand_in import StandIn, served


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """Where the server and Gradio would leave any file."""
    folder = tmp_path_factory.mktemp("scratch")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(folder))
        patch.setenv("GRADIO_TEMP_DIR", str(folder / "gradio"))
        yield folder


@pytest.fixture(scope="module")
def stand_in():
    return StandIn()


@pytest.fixture
def server(running_server, stand_in):
    yield running_server
    stand_in.hurry()  # or a test that failed would hold up the next


@pytest.fixture(scope="module")
def running_server(stand_in, scratch):
    """Afterwards, checks that this process looked up no host but the server itself."""
    hosts, look_up = set(), socket.getaddrinfo

    def recorded(host, *arguments, **settings):
        hosts.add(host)
        if host != "127.0.0.1":
            raise socket.gaierror(host)
        return look_up(host, *arguments, **settings)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", recorded)
        with served(stand_in) as running:
            yield running
    assert hosts == {"127.0.0.1"}

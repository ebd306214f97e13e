"""A web page from elsewhere gets nothing. The names here are only ever sent as headers."""

import pytest

from coordination.calls import children, outcome


@pytest.mark.parametrize("origin", [
    "http://evil.example", "null", "http://127.0.0.1", "http://127.0.0.1:1",
    "http://127.0.0.1:{port}.evil.example", "http://127.0.0.1:{port}0",
    "http://evil.example/127.0.0.1:{port}", "http://evil.example:{port}",
])
def test_a_foreign_origin_is_refused(gateway, root, origin):
    api, headers = gateway.api, {"Origin": origin.format(port=gateway.port)}
    for method, target in [("POST", f"/v1/nodes{root}/a"), ("GET", f"/v1/nodes{root}"),
                           ("GET", f"/v1/watch{root}"), ("OPTIONS", f"/v1/nodes{root}")]:
        reply = api.request(method, target, headers=headers)
        assert outcome(reply) == (403, "no_auth")
        assert "Origin" in reply["detail"]
        assert "Access-Control-Allow-Origin" not in reply.headers
    assert children(api, root) == []


@pytest.mark.parametrize("host", ["evil.example", "evil.example:{port}", "localhost.evil.example",
                                  "127.0.0.1.evil.example:{port}"])
def test_a_name_rebound_to_loopback_is_refused(gateway, host):
    host = host.format(port=gateway.port)
    for headers in ({"Host": host}, {"Host": host, "Origin": f"http://{host}"}):
        reply = gateway.api.get("/v1/nodes/", headers=headers)
        assert outcome(reply) == (403, "no_auth")
        assert "Host" in reply["detail"]


@pytest.mark.parametrize("host", ["127.0.0.1:{port}", "localhost:{port}", "LOCALHOST",
                                  "[::1]:{port}", "localhost:8080"])
def test_the_gateways_own_pages_are_served_also_through_a_tunnel(gateway, root, host):
    host = host.format(port=gateway.port)
    gateway.api.put(f"/v1/nodes{root}", headers={"Host": host, "Origin": f"http://{host.lower()}"},
                    expect=200)


def test_a_browser_never_runs_a_value(gateway, root):
    gateway.api.put(f"/v1/nodes{root}", "<script>", headers={"Content-Type": "text/html"})
    headers = gateway.api.get(f"/v1/nodes{root}?raw", expect=200).headers
    assert headers.get_content_type() == "application/octet-stream"
    assert headers["X-Content-Type-Options"] == "nosniff"

from support.hosts import Box


def test_a_host_is_listed(heeler):
    box = Box(heeler, places=2, banner="Welcome\nno end", round_trip=0.02)
    [host] = heeler("hosts")["hosts"]
    assert host["reachable"], host
    box.cut()
    assert not heeler("hosts")["hosts"][0]["reachable"]
    box.mend()
    box.kill_supervisor()
    assert heeler("hosts")["hosts"][0]["reachable"]

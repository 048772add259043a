import json
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from harness import cli, played, trained, write
from hypothesis import given
from hypothesis import strategies as st
from rlapps_domains.routing import topologies
from rlapps_domains.routing.network import Network

import rlapps

# Nodes, records of links, distinct pairs without self-loops, and components.
FILES = {
    "Abilene.graphml": (11, 14, 14, 1), "Geant2012.graphml": (40, 61, 61, 1), "Rediris.graphml": (19, 32, 31, 1),
    "Renater1999.graphml": (24, 23, 23, 1), "DeutscheTelekom.graphml": (39, 62, 62, 4),
    "Interoute.graphml": (110, 158, 146, 1), "Kdl.graphml": (754, 899, 895, 1), "Nsfnet.gml": (13, 15, 15, 1),
    "Uninett2010.gml": (74, 101, 101, 1), "Cernet.gml": (41, 59, 58, 1), "Ntt.gml": (47, 216, 63, 16),
    "almasan-nsfnet.edgelist": (14, 21, 21, 1), "almasan-geant2.edgelist": (24, 37, 37, 1),
    "almasan-gbn.edgelist": (17, 26, 26, 1), "nsfnet_chen.txt": (14, 22, 22, 1), "sndlib-polska.txt": (12, 18, 18, 1),
    "sndlib-germany50.xml": (50, 88, 88, 1),
}  # fmt: skip
TABLE = {
    "random": (7.38, 8.43, 7.29),
    "shortest": (10.69, 9.81, 9.33),
    "lb": (11.13, 11.93, 10.33),
    "sap": (14.97, 13.46, 12.23),
    "widest": (14.79, 15.24, 13.02),
    "price": (15.93, 15.66, 13.28),
}


def node_paths(network):
    found = {}
    for (source, target), paths in zip(network.pairs.tolist(), network.surveyed[0], strict=True):
        found[source, target] = []
        for links in paths[paths[:, 0] >= 0]:
            found[source, target].append(nodes := [source])
            for link in links[links >= 0]:
                nodes.append(int(network.ends[link].sum()) - nodes[-1])
    return found


def graph_of(name, text):
    return topologies.from_file(Path(write(name, text)), 200, (8, 32, 64))


def test_the_original_episodes_get_the_original_paths_and_scores(data):
    known = json.loads((file := data / "episodes/routing_nsfnet_episodes.json").read_text())
    network = Network(topologies.classic("nsfnet"), 200, 4)
    assert {f"{a}:{b}": paths for (a, b), paths in node_paths(network).items()} == known["candidate_paths"]
    for rule, name in {"shortest": "shortest_path", "sap": "SAP", "price": "exp_price_3"}.items():
        assert played("routing/nsfnet", rule, 50, demands=file).rows["return"].tolist() == known["scores"][name]


def test_betweenness_is_the_z_score_of_the_published_counts():
    counts = np.array(
        [125, 117, 146, 123, 148, 170, 147, 125, 164, 113, 130, 116, 109, 121, 118, 89, 115, 113, 96, 112, 91]
    )
    assert Network(topologies.classic("nsfnet"), 200, 4).surveyed[1][:, 0] == pytest.approx(
        (counts - counts.mean()) / counts.std()
    )
    assert not Network(nx.cycle_graph(6), 200, 4).surveyed[1][:, 0].any()


@given(st.integers(2, 8), st.floats(0.2, 0.9), st.integers(0, 999), st.integers(1, 6))
def test_paths_are_the_first_of_networkxs_simple_paths(nodes, density, seed, count):
    (graph := nx.gnp_random_graph(nodes, density, seed)).add_edge(0, 1)
    network = Network(graph, 200, count)
    for (source, target), paths in node_paths(network).items():
        simple = nx.all_simple_paths(graph, source, target, cutoff=network.hops)
        assert paths and paths == sorted(simple, key=lambda path: (len(path), path))[:count]


@pytest.mark.parametrize("rule", TABLE)
def test_rules_score_as_in_a_separate_implementation(rule):
    for name, expected in zip(("nsfnet", "geant2", "gbn"), TABLE[rule], strict=True):
        returns = played(f"routing/{name}", rule, 4000).rows["return"]
        assert returns.mean() == pytest.approx(expected, abs=3.5 * returns.std() / np.sqrt(4000))


def test_nothing_beats_hindsight():
    bound = played("routing/nsfnet", "hindsight", 40).rows["return"]
    assert bound.mean() == pytest.approx(19.82, abs=1.2)
    assert all((played("routing/nsfnet", other, 40).rows["return"] <= bound).all() for other in ("price", "fluid"))
    with pytest.raises(rlapps.InputError, match="cannot be the reference"):
        rlapps.evaluate("routing/nsfnet", ["hindsight", "sap"], reference="hindsight")


def test_one_link_agrees_with_erlang_b():
    rows = played(
        "routing/dynamic", "sap", 10, file=write("link.txt", "a b"), capacity=10, sizes=1, load=10, duration=300
    ).rows
    assert rows["blocking"].mean() == pytest.approx(0.214582, abs=0.01)


@pytest.mark.parametrize("name", FILES)
def test_every_topology_loads_and_routes(data, name):
    file = data / "topologies" / name
    read, graph = rlapps.read_graph(file), topologies.from_file(file, 200, (8, 32, 64))
    assert (len(read), len(read.edges), len(graph.edges), nx.number_connected_components(graph)) == FILES[name]
    assert (played("routing/nsfnet", "sap", 3, file=file).rows["return"] > 0).any()
    totals = {"sndlib-polska.txt": (66, 9943), "sndlib-germany50.xml": (662, 2365)}
    assert (len(demands := graph.graph["demands"]), sum(amount for *_, amount in demands)) == totals.get(name, (0, 0))


def test_one_command_takes_a_users_gml_and_says_what_it_did(data):
    printed = cli("evaluate", "routing/nsfnet", "--set", f"file={data}/topologies/Cernet.gml", "--episodes", 20).stdout
    assert all(
        text in printed
        for text in ("41 nodes and 58 links", "1 parallel", "6 of 59 links", "scaled", "price", "shortest")
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Backbone\nFrom;To;Capacity (Gb/s)\na;b;100\nb;a;50\nb;c;\nc;c;70\n"),
        ("a.json", '{"directed": true, "nodes": ["a", "b", "c"], "links": [{"source": "b", "target": "c"},'
         '{"source": "a", "target": "b", "capacity": 150}, {"source": "b", "target": "a", "capacity": 150}]}'),
        ("a.txt", "NODES (\na\nb ( 1 2 )\nc\n)\nLINKS (\nL ( a b ) 150 0 0 0 ( )\nM ( b c ) 0 0 0 0 ( )\n)\n"),
    ],
)  # fmt: skip
def test_parallel_links_add_up_and_missing_capacities_take_the_default(name, text):
    assert list(graph_of(name, text).edges(data="capacity")) == [("a", "b", 150), ("b", "c", 200)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n3\n2 3", "line 2: expected two nodes"),
        ("<graphml><graph>", "cannot be read as a graph"),
        ('{"nodes": [1], "edges": [{"source": 1, "target": 2}]}', "'2', which is not among the nodes"),
        ("source,target,capacity\na,b,-4", "line 2: capacity must be at least 0"),
        ("a a", "has no links"),
        ("".join(f"{n} {n + 1}\n" for n in range(2000)), "past the limits"),
    ],
    ids=range(6),
)
def test_a_broken_topology_names_its_cause(text, message):
    with pytest.raises(rlapps.InputError, match=message):
        graph_of("net.txt", text)


def test_a_path_that_does_not_fit_ends_the_episode_and_a_reset_frees_everything():
    env = rlapps.make("routing/nsfnet")
    (_, info), over = env.reset(seed=1), False
    while not over:
        fits = info["action_mask"][0]
        _, reward, over, _, info = env.step(0)
    assert not fits and reward == 0 and info["illegal_action"] and env.batch.residual.min() < 64
    assert not env.reset()[0]["links"][:, 1].any() and (env.batch.residual == 200).all()


def test_failures_remove_links_but_keep_the_network_whole():
    networks = rlapps.make("routing/failures").batch.atlas.networks
    assert {37 - len(one.ends) for one in networks} == set(range(1, 11)) and all(
        nx.is_connected(one.graph) for one in networks
    )


@pytest.mark.parametrize(("learner", "steps", "rule"), [("ppo[envs=64]", 80_000, "price"), ("dqn", 20_000, "sap")])
def test_the_gnn_learns_to_route(learner, steps, rule):
    policy = trained("routing/nsfnet", learner, steps)[0]
    ours, theirs = (played("routing/nsfnet", one, 1000).rows["return"].mean() for one in (policy, rule))
    assert ours > theirs


@pytest.mark.parametrize(
    "scenario",
    [
        "routing/geant2",
        "routing/gbn",
        "routing/failures",
        "routing/gbn[paths=16]",
        "routing/zoo[graphs=germany50,Uninett2010,repeats=500]",
    ],
)
def test_the_shipped_policy_beats_the_price_rule_on_networks_that_it_never_saw(scenario):
    ours, theirs = (played(scenario, policy, 1000).rows["return"].mean() for policy in ("pretrained", "price"))
    assert ours > theirs + 0.1

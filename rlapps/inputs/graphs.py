"""Reads a user's graph: GraphML, GML, node-link JSON, SNDlib (native or XML) or a list of edges."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from ..errors import InputError
from ..files import read_text
from .tables import is_table, read_table

MAX_GRAPH_MB = 16
EDGE_COLUMNS = {
    "source": ("from", "src", "node1", "node a", "cell", "cell1", "cell a", "origin"),
    "target": ("to", "dst", "node2", "node b", "neighbour", "neighbor", "cell2", "cell b", "destination"),
    "capacity": ("bandwidth",),
}


def read_graph(path: Path) -> Any:
    """An undirected `MultiGraph` with every record of the file, and text for node names.

    `graph.graph["notes"]` says what was assumed, and `graph.graph["demands"]` has any (source, target, amount).
    """
    text = read_text(path, MAX_GRAPH_MB).lstrip()
    try:
        if text.startswith("<"):
            root = ElementTree.fromstring(text)
            read = _sndlib_xml(root) if root.tag.endswith("network") else nx.parse_graphml(text, force_multigraph=True)
        elif text.startswith("{"):
            read = _node_link(json.loads(text))
        elif re.search(r"(?m)^\s*graph\s*\[", text):
            # Many files have parallel links without saying so, and labels that repeat.
            text = re.sub(r"(?m)^\s*multigraph\s+\d", "", text)
            read = nx.parse_gml(re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1 ", text, count=1), label="id")
        elif re.search(r"(?m)^\s*LINKS\s*\(", text):
            read = _sndlib_native(text)
        else:
            read = _edge_table(path) if is_table(text, EDGE_COLUMNS) else _edge_list(path)
    except InputError:
        raise
    except (
        ElementTree.ParseError,
        nx.NetworkXError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        IndexError,
        RecursionError,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} cannot be read as a graph: {cause[:200]}.") from None
    if not len(read):
        raise InputError(f"{path} has no nodes.")
    return _undirected(read)


def _undirected(read: Any) -> Any:
    graph: Any = nx.MultiGraph(notes=list(read.graph.get(_NOTES, ())), demands=read.graph.get(_DEMANDS, []))
    graph.add_nodes_from((str(node), data) for node, data in read.nodes(data=True))
    returning: Counter[tuple[Any, Any]] = Counter()  # arcs that would only be the way back of one that is kept
    for source, target, data in read.edges(data=True):
        if returning[source, target]:
            returning[source, target] -= 1
        else:
            graph.add_edges_from([(str(source), str(target), None, data)])
            returning[target, source] += read.is_directed() and source != target
    if graph.number_of_edges() < read.number_of_edges():
        graph.graph["notes"].append("Each pair of opposite arcs was read as one link.")
    return graph


_NOTES, _DEMANDS = ("rlapps", "notes"), ("rlapps", "demands")  # keys that no file can set


def _node_link(data: dict[str, Any]) -> Any:
    graph: Any = nx.MultiDiGraph() if data.get("directed") else nx.MultiGraph()
    nodes = [node if isinstance(node, dict) else {"id": node} for node in data["nodes"]]
    names = [str(node.get("id", index)) for index, node in enumerate(nodes)]
    graph.add_nodes_from(zip(names, nodes, strict=True))
    for link in data["links" if "links" in data else "edges"]:
        ends = str(link["source"]), str(link["target"])
        for end in (end for end in ends if end not in graph):
            raise ValueError(f"a link ends at {end!r}, which is not among the nodes")
        graph.add_edges_from([(*ends, None, link)])
    demands = (data.get("graph") or {}).get("demands") or {}
    graph.graph[_DEMANDS] = [
        (source, target, float(amount)) for source in demands for target, amount in demands[source].items()
    ]
    return graph


def _sndlib(nodes: list[Any], links: list[Any], demands: list[Any]) -> Any:
    """An installed capacity of 0 means that none is given."""
    graph: Any = nx.MultiGraph()
    graph.add_nodes_from((name, {"x": float(x), "y": float(y)} if x and y else {}) for name, x, y in nodes)
    for end in (end for record in (*links, *demands) for end in record[:2] if end not in graph):
        raise ValueError(f"a link or a demand ends at {end!r}, which is not among the nodes")
    graph.add_edges_from(
        (one, other, {"capacity": float(size)} if float(size or 0) else {}) for one, other, size in links
    )
    graph.graph[_DEMANDS] = [(source, target, float(amount)) for source, target, amount in demands]
    return graph


def _sndlib_xml(root: ElementTree.Element) -> Any:
    def values(element: ElementTree.Element, *paths: str) -> list[str]:
        return [element.findtext(f".//{{*}}{path}", "").strip() for path in paths]

    return _sndlib(
        [(node.get("id"), *values(node, "x", "y")) for node in root.iterfind(".//{*}node")],
        [values(link, "source", "target", "preInstalledModule/{*}capacity") for link in root.iterfind(".//{*}link")],
        [values(demand, "source", "target", "demandValue") for demand in root.iterfind(".//{*}demand")],
    )


def _sndlib_native(text: str) -> Any:
    sections: dict[str, list[list[str]]] = {"NODES": [], "LINKS": [], "DEMANDS": []}
    inside = None
    for line in text.splitlines():
        words = re.findall(r"[()]|[^\s()]+", line.partition("#")[0])
        if inside is None:
            inside = sections.get(words[0]) if words[1:] == ["("] else None
        elif words == [")"]:
            inside = None
        elif words:
            inside.append(words)
    if inside is not None:
        raise ValueError("the file ends inside a section")
    return _sndlib(
        [(words[0], *(words[2:4] if len(words) > 4 else ("", ""))) for words in sections["NODES"]],
        [(words[2], words[3], words[5]) for words in sections["LINKS"]],
        [(words[2], words[3], words[6]) for words in sections["DEMANDS"]],
    )


def _edge_table(path: Path) -> Any:
    table = read_table(path, EDGE_COLUMNS, required=["source", "target"])
    capacities = table.numbers("capacity", default=float("nan"))
    rows = zip(table.text("source"), table.text("target"), capacities.tolist(), strict=True)
    return _from_edges([(one, other, {"capacity": size} if size == size else {}) for one, other, size in rows], [])


def _edge_list(path: Path) -> Any:
    """Two nodes a line. Counts of nodes and links may come first, and a title before numbered nodes."""
    lines = []
    for number, line in enumerate(read_text(path, MAX_GRAPH_MB).splitlines(), 1):
        line = line.partition("#")[0].replace('"', "")
        if words := [
            word.strip() for word in re.split("[,;\t|]" if re.search("[,;\t|]", line) else " ", line) if word.strip()
        ]:
            lines.append((number, words))
    numbered = [words[0].isdigit() for _, words in lines]
    if 2 * sum(numbered) > len(lines):
        lines = lines[numbered.index(True) :]
    counts = []
    while lines and len(lines[0][1]) == 1 and lines[0][1][0].isdigit():
        counts.append(int(lines.pop(0)[1][0]))
    width = Counter(len(words) for _, words in lines).most_common(1)[0][0] if lines else 2
    for number, words in lines:
        if len(words) < 2 or len(words) != width:
            raise InputError(f"{path}, line {number}: expected two nodes, and as many values as on the other lines.")
    if len(counts) > 1 and counts[1] != len(lines):
        raise InputError(f"{path} announces {counts[1]} links, but lists {len(lines)}.")
    notes = ["Columns after the two nodes were ignored; a header such as source,target,capacity names them."] * (
        width > 2
    )
    return _from_edges([(words[0], words[1], {}) for _, words in lines], notes)


def _from_edges(edges: list[tuple[str, str, Any]], notes: list[str]) -> Any:
    """A list that gives every link in both directions is directed."""
    arcs = Counter(edge[:2] for edge in edges)
    graph: Any = (
        nx.MultiDiGraph() if all(arcs[other, one] == count for (one, other), count in arcs.items()) else nx.MultiGraph()
    )
    names = dict.fromkeys(name for arc in arcs for name in arc)
    graph.add_nodes_from(sorted(names, key=int) if all(name.isdecimal() for name in names) else names)
    graph.add_edges_from(edges)
    graph.graph[_NOTES] = notes
    return graph


def node_positions(graph: Any) -> dict[Any, Any]:
    """The coordinates in the file, where most nodes have them; the others go near their neighbours."""
    known = {}
    for node, data in graph.nodes(data=True):
        plain = {str(key).lower(): value for key, value in data.items()}
        for pair in (
            plain.get("pos"),
            [plain.get("x"), plain.get("y")],
            [plain.get("longitude"), plain.get("latitude")],
        ):
            if isinstance(pair, list | tuple) and len(pair) == 2 and all(isinstance(one, int | float) for one in pair):
                known[node] = tuple(pair)
    if 2 * len(known) <= len(graph):
        return dict(nx.spring_layout(graph, seed=0) if len(graph) <= 1000 else nx.circular_layout(graph))
    nearest = nx.multi_source_dijkstra_path(graph, set(known), weight=lambda *_: 1)
    return {node: known[nearest[node][0]] if node in nearest else next(iter(known.values())) for node in graph}

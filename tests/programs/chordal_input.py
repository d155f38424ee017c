"""How gears-chordal reads graphs, and what it makes of damaged files."""

import json
from random import Random

from support import ProgramTest, damage, main, run

PACE = "c a comment\np tw 5 4\n1 2\n2 3\n1 3\n3 4\n"
DIMACS = "c both ways\np edge 5 8\ne 1 2\ne 2 1\ne 2 3\ne 3 2\ne 1 3\ne 3 1\ne 3 4\ne 4 3\n"
MATRIX = ("%%MatrixMarket matrix coordinate real symmetric\n% a comment\n5 5 6\n"
          "1 1 4.0\n2 1 -1.5\n3 2 1e-3\n3 1 2\n4 3 7\n5 5 1\n")
LIST = "# Nodes: 5\n1\t2\n2\t3\n3\t1\n3\t4\n4\t3\n5\t5\n"
TABLE = "who,a,b,c\nx,1.5,-2,30\ny,2,-1,10\nz,0.5,4,12\n"
MOVES = "- 1 2\n- 1 3\n- 2 3\n- 3 4\n+ 1 4\n+ 1 5\n+ 2 4\n+ 2 5\n+ 3 5\n+ 4 5\n"


def rows(pattern, names=range(6)):
    """The pattern may use the two ends, and the row's number from 0 and from 1."""
    pairs = [(1, 2), (2, 3), (3, 1), (3, 4), (5, 5)]
    return "".join(pattern.format(names[a], names[b], row, row + 1) + "\n"
                   for row, (a, b) in enumerate(pairs))


class Reading(ProgramTest):
    def moves(self, text, *arguments):
        return run("chordal", "moves", self.write("graph", text), "--workers", 1, *arguments)

    def test_each_format_as_people_save_it_gives_the_same_moves(self):
        for clean in [PACE, DIMACS, MATRIX, LIST]:
            for text in [clean, "\ufeff" + clean.replace("\n", " \r\n\r\n"), clean.upper().strip(),
                         "Table 1\n\n" + clean.replace(" ", " \t ")]:
                done = self.moves(text)
                self.assertEqual((done.stdout, done.stderr), (MOVES, ""), text)

    def test_the_quirks_of_real_files_give_the_same_moves(self):
        for text in [
            DIMACS.replace("5 8", "5 4"), DIMACS + "n 1 20\n", MATRIX[1:], PACE + "c the end",
            PACE.replace("4\n1", "6\n2 1\n5 5\n1"), "source,target\n" + rows("{},{}"),
            ",weight,Source,Target\n" + rows("{2},0.5,{0},{1}"),
            rows('"{}";"{}"'), rows("({}, {})"),
            "Source,Target,Type,Label,Id,Weight\n" + rows("{},{},Undirected,,{},1"),
            "Source ID,Target ID,Weight\n" + rows("{},{},7"),
            "from node\tto node\n" + rows("{}\t{}"),
            "Edge ID,Label,Source,Target\n" + rows("{2},,{0},{1}"), "p,q\n" + rows("{},{}"),
            "kind;src_id;dst_id;note\n" + rows('e;{};{};"good; friend"'), "E,F\n" + rows("{},{},"),
            '"","V1","V2"\n' + rows('"{2}",{0},{1}'), "Edges from node to node\n" + rows("{} {}"),
            "weight from to\n" + rows("9 {} {}"),
            '"from" "to"\n"1" 1 2\n' + rows('"{2}" {0} {1}'),
            rows("{} {} {{'weight': 4}}"), rows("{:.18e} {:.1f}"), rows("{} -- {};  # an edge"),
            LIST.replace("3\t1", "3 1"), LIST + "#no space\n", rows("{}\u00a0{}"),
            LIST.replace("\t", ",", 1).replace("\t", ";", 1).replace("\t", " ", 1),
            rows('"{} {}"'), rows("{}\t->\t{}"),
            rows("{} {};"), rows("{} {},"), rows(" ({}, {})"), rows("{} {} #x"), rows("{},{}#x"),
            rows("{} {} % an edge"), rows("{}\t{}\t# an edge"), LIST + "c the end\n",
            LIST + " # set in\n",
        ]:
            done = self.moves(text)
            self.assertEqual((done.stdout, done.stderr), (MOVES, ""), text)

    def test_ids_and_names_as_r_pandas_numpy_and_networkx_write_them(self):
        for names in ["012345", "_acdep"]:  # c, e and p start the lines of other formats too
            moves = MOVES.translate(str.maketrans("012345", names))
            for header, pattern in [
                ('"V1" "V2"\n', '"{3}" "{0}" "{1}"'), ("V1 V2\n", "{3} {0} {1}"),
                ('"V1","V2"\n', "{},{}"), ('"","X","u","v"\n', '"{3}",{3},{0},{1}'),
                (",0,1\n", "{2},{0},{1}"), (" 0 1\n", "{2} {0} {1}"),
                (",Unnamed: 0,0,1,2\n", "{2},{2},{0},{1},0.5"), (" u v\n", "{2} {0} {1}"),
                ("Unnamed: 0\tu\tv\n", "{2}\t{0}\t{1}"), ("## u v\n", "{} {}"),
                ("", "{} {} {{}}"), ("", "{} {} 3"), ("", "{},{},{{'w': 1, 'k': 'x y'}}"),
                ("", "{} -> {}  # an edge"), ("left,right,weight\n", "{},{},2.5"),
            ]:
                done = self.moves(header + rows(pattern, names))
                self.assertEqual(done.stdout, moves, (header, pattern, done.stderr))

    def test_a_guess_can_be_overruled(self):
        for text, option in [("0,1\n" + rows("{},{}"), "--header yes"),
                             (rows("{3},{0},{1}"), "--columns 2-3"),
                             (rows("{3} {0} {1}"), "--row-names yes"),
                             ("w,u,v\n" + rows("7,{},{}"), "--columns u,v")]:
            self.assertIn(option.split()[0], self.moves(text).stderr)
            done = self.moves(text, *option.split())
            self.assertEqual((done.stdout, done.stderr), (MOVES, ""))
        for text, option, count in [("x y\na b\n", "--header yes", 1),
                                    ("v1 v2\na b\n", "--header no", 2),
                                    ("1 2\n01 x\n", "--names yes", 2)]:
            self.assertIn("give " + option, self.moves(text).stderr)
            self.assertEqual(self.moves(text, *option.split()).stdout.count("-"), count)
        self.assert_refused(self.moves(LIST, "--columns", "1"), 2, "2 columns, and not 1")

    def test_the_numbers_that_r_gives_its_rows_are_left_out_with_no_header_too(self):
        done = self.moves(rows('"{3}" {0} {1}'))
        self.assertEqual(done.stdout, MOVES)
        self.assertIn("give --row-names no", done.stderr)

    def test_the_options_for_tables_are_refused_for_the_other_formats(self):
        for text, option in [(PACE, "--columns 1,2"), (DIMACS, "--header no"),
                             (MATRIX, "--row-names yes")]:
            self.assert_refused(self.moves(text, *option.split()), 2, "are for a list of edges")

    def test_a_guess_about_pairs_names_no_option_that_would_change_the_graph(self):
        for pairs in ["0,1\n", "0 1 7\n"]:
            done = self.moves("0 1\n1 2\n", "--pairs", self.write("pairs", pairs))
            self.assertEqual(done.stdout, "- 0 1 in clique 0 1\n")
            self.assertIn("not, head the pairs' columns 'from' and 'to'", done.stderr)

    def test_names_that_may_be_faulty_ids_are_noted(self):
        self.assertIn("give --names no", self.moves(rows("{}x {}x")).stderr)

    def test_ids_are_no_name_where_a_tab_comes_only_before_the_weight(self):
        self.assertEqual(self.moves(rows("{} {}\t0.5")).stdout, MOVES)

    def test_a_first_edge_with_an_odd_weight_is_no_header(self):
        done = self.moves("from,to,cost\na,b,inf\nb,c,2\nc,d,3\n", "--count")
        self.assertEqual((done.stdout, done.stderr), ("deletable 3\naddable 2\n", ""))

    def test_an_arrow_within_a_cell_is_text(self):
        self.assertEqual(self.moves("from;to\na -> b;c\n").stdout, '- "a -> b" c\n')

    def test_a_hash_or_a_bracket_within_a_cell_is_text(self):
        for one, other in [("Room # 1", "Room # 2"), ("(1) a", "(2) b"), ("1-5% a", "b c")]:
            self.assertEqual(self.moves(f"from,to\n{one},{other}\n").stdout,
                             f'- "{one}" "{other}"\n')
        self.assertEqual(self.moves("a b # near, and old\n").stdout, "- a b\n")

    def test_other_formats_are_refused_by_name(self):
        for text, name in [
            ("*Vertices 6\n*Edges\n1 2\n", "Pajek"), ("% bip unweighted\n1 1\n1 2\n", "KONECT"),
            ("<?xml version='1.0'?>\n<graphml xmlns=''>", "GraphML"), ("<gexf>", "GEXF"),
            ('Creator "x"\ngraph\n[\n node [\n', "GML"), ("digraph G {\n1 -> 2;\n}\n", "DOT"),
            ("[[1,2],[2,3]]", "JSON"), ("('a', 'b')\n", "tuples"), (">>graph6<<Cl\n", "graph6"),
            ("#\n# GMT Mon Jan 1\n# \n1 2\n2 3\n", "lists of neighbours"),
            ("(0, 0),(0, 1)\n", "tuples"),
            (b"PK\3\4\0", "workbook"), ("0 2.5 1\n2.5 0 0\n1 0 0\n", "adjacency matrix"),
            (",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n", "adjacency matrix"),
            ("a b c\n0 7 1\n7 0 0\n1 0 0\n", "adjacency matrix"),
        ]:
            self.assert_refused(self.moves(text), 2, name)

    def test_a_guess_is_told(self):
        for text, words in [(rows("{} {} 0.5"), "of its 3 columns, 1 and 2 are"),
                            ("Roads from A to B\n" + rows("{} {} 5 9"), "4 columns, 1 and 2"),
                            ("u,v\n" + rows("{2},{0},{1}"), "a header that is one short"),
                            ("id u v\n" + rows("{2} {0} {1}"), "column 1, 'id', is taken as"),
                            ("root leaf\nleaf x\n" + LIST, "the lines up to 2 are taken as titles"),
                            ("p col 5 8\ne 1 2\ne 2 3\ne 1 3\ne 3 4\n", "the 4 edges twice")]:
            done = self.moves(text)
            self.assertEqual(done.stdout, MOVES)
            self.assertIn(words, done.stderr)
        for text in ["5 3\n1 2\n2 3\n3 4\n", "4 4\n1 2\n2 3\n3 4\n4 1\n"]:
            self.assertIn("put 'p tw' before it", self.moves(text).stderr)

    def test_ids_may_have_63_bits(self):
        self.assertEqual(self.moves(f"{2**63 - 1} 0\n").stdout, f"- 0 {2**63 - 1}\n")

    def test_a_fault_has_its_line_and_its_cause(self):
        for text, words in [
            ("", "it has no graph"), ("a b\nb c\nNew York c\n", "put a name in quotes"),
            (b"a \xe9\n", "is not UTF-8"), ('a b\n"b c\n', "graph:2: a quote is never closed"),
            ("NaN 2\n2 3\n", "graph:1: the first id, 'NaN'"),
            ("from,to\nNA,2\n2,3\n", "graph:2: the first id, 'NA'"),
            ("from,to\n2,1\n1,200,3\n", "3 cells, and the table has 2 columns"),
            ("from,to,cost\n1,,5\n", "graph:2: the second id is missing"),
            ("0 1 1\n1 0 0\n1 0 0\n", "looks like a matrix"),
            ("1,2\n#N/A,3\n", "graph:2: the first id, '#N/A'"),
            ("from,to\n#DIV/0!,3\n1,2\n", "graph:2: the first id, '#DIV/0!'"),
            ("1 2\n2 x\n", "graph:2: the second id, 'x', is not a whole number"),
            ("1 2\n-2 3\n", "graph:2: the first id, '-2', is not"), ("1 2.5\n", "'2.5', is not"),
            (f"1 {2**63}\n", "is too large"), ("1 2\n3\n", "graph:2: the second id is missing"),
            ("1 2\n2 3 4\n", "graph:2: this row has 3 cells"), ("0 1 1 0 1\n", "not a matrix"),
            ("p tw 3 1\n0 1\n", "graph:2: there is no vertex 0: by line 1 they go from 1 to 3"),
            ("p tw 3 1\n1 4\n", "there is no vertex 4"),
            ("p tw 3\n", "number of edges is missing"),
            ("p tw 3 1\n1 2 3\n", "graph:2: this is no edge"),
            ("p tw 3 2\n1 2\n", "graph:1: the header has 2 edges, and the file lists 1"),
            ("p tw 3 1\n1 2\n2 3\n", "the file lists 2"), (PACE * 2, "graph:8: this is a second"),
            ("e 1 2\n", "must come before"), (MATRIX.replace("5 5 6", "5 6 6"), "not square"),
            (MATRIX.replace("coordinate", "array"), "coordinate form"),
            (b"\x1f\x8b\0", "compressed"),
        ]:
            self.assert_refused(self.moves(text), 2, words)

    def test_sizes_past_the_limits_are_refused(self):
        for text in ["p tw 250001 0\n", f"p edge {2**40} 0\n", "p tw 9 100000001\n",
                     MATRIX.replace("5 5 6", "4294967301 4294967301 6"),
                     "".join(f"{2 * n} {2 * n + 1}\n" for n in range(125001))]:
            self.assert_refused(self.moves(text), 2, "than the limit of")

    def test_a_damaged_file_gives_a_result_or_a_message_that_names_it(self):
        random = Random(1)
        roles = [(["check"], [PACE, DIMACS, MATRIX, LIST, ",from,to\n" + rows("{2},{0},{1}"),
                              '"V1" "V2"\n' + rows('"{3}" "{0}" "{1}"', "_abcde")]),
                 (["learn", "--iterations", 3], [TABLE, TABLE.replace(",", ";").replace(".", ",")]),
                 (["moves", self.write("good", PACE), "--pairs"], [MOVES])]
        for before, text in [(before, text) for before, texts in roles for text in texts] * 16:
            data = damage(random, text)
            done = run("chordal", "--json", "--workers", 1, *before, self.write("damaged", data))
            if done.returncode == 0:
                keys = json.loads(done.stdout).keys()
                self.assertTrue(keys & {"chordal", "models", "pairs"}, data)
            else:
                self.assert_refused(done, 2, str(self.folder / "damaged"))


if __name__ == "__main__":
    main("chordal")

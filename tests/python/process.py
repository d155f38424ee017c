"""What concerns the whole interpreter: its exit, forks, Ctrl-C, threads and memory. Each test is a
script in a process of its own, which must not crash or print an error."""

from support import ScriptTest, main, run_python


class Ending(ScriptTest):
    def test_a_runtime_that_is_left_open_ends_with_the_interpreter(self):
        for ending, status in ("pass", 0), ("sys.exit(3)", 3), ("1 / 0", 1):
            self.output_of(f"""
                runtime = gears.Runtime(3)
                gear = runtime.borrow(np.zeros(1000))
                held = runtime.acquire(read(runtime.borrow(np.zeros(1))))
                held.__enter__()
                def again(part):
                    part += 1
                    runtime.submit(again, update(gear))
                runtime.submit(again, update(gear))
                threading.Thread(target=gear.get, daemon=True).start()
                threading.excepthook = lambda _: None
                time.sleep(0.02)
                {ending}""", status)

    def test_a_runtime_may_be_made_while_the_interpreter_exits(self):
        done = run_python("-c", """if True:
            import atexit, time
            def late():
                with gears.Runtime(1) as runtime:
                    runtime.submit(print, "late")
                forgotten = gears.Runtime(2)
                for _ in range(1000):
                    forgotten.submit(time.sleep, 0.001)
            atexit.register(late)  # it runs after the package's own
            import gears""")
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "late\n", ""))

    def test_what_a_task_has_kept_outlives_its_gear_and_the_runtime(self):
        self.assertEqual(self.output_of("""
            kept = []
            with gears.Runtime(2) as runtime:
                large, total = runtime.borrow(np.ones(1 << 20)), runtime.borrow(np.ones(1 << 20))
                runtime.submit(lambda *arrays: kept.extend(arrays), read(large), reduce(total))
                with runtime.record() as graph:
                    graph.submit(print, read(large))
                part = large.split(2)[0]
            for use in part.get, lambda: runtime.replay(graph), lambda: part.split(2):
                try:
                    use()
                except ValueError as error:
                    print(error)
            del runtime, large, total, graph, part, use
            gc.collect()
            print(*(array.sum() for array in kept))""").splitlines(),
                         ["the runtime is closed"] * 3 + ["1048576.0 0.0"])

    def test_the_child_of_a_fork_has_closed_runtimes_and_can_make_its_own(self):
        self.assertEqual(self.output_of("""
            import warnings
            warnings.simplefilter("ignore", DeprecationWarning)
            with gears.Runtime(2) as runtime:
                gear = runtime.borrow(np.zeros(1))
                runtime.submit(lambda _: time.sleep(0.1), update(gear))
                if os.fork() == 0:
                    try:
                        gear.get()
                    except ValueError as error:
                        with gears.Runtime(1) as own:
                            own.submit(print, error)
                    sys.exit(0)
                print(os.wait()[1])"""), "the runtime is closed\n0\n")


class Interrupting(ScriptTest):
    def test_ctrl_c_ends_each_kind_of_wait_while_its_task_still_runs(self):
        self.assertEqual(self.output_of("""
            signal.signal(signal.SIGINT, signal.default_int_handler)
            def flood():
                while True:
                    runtime.submit(len, read(gear))
            gate = threading.Event()
            with gears.Runtime(1) as runtime:
                gear = runtime.borrow(np.zeros(1))
                runtime.submit(lambda _: gate.wait(), update(gear))
                for call in runtime.wait, gear.get, gear.close, flood:
                    try:
                        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
                        call()
                    except KeyboardInterrupt:
                        print(call.__name__)
                gate.set()
                gear.close()"""), "wait\nget\nclose\nflood\n")

    def test_an_interruption_at_any_moment_leaves_no_gear_acquired(self):
        self.output_of("""
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            with gears.Runtime(1) as runtime:
                gear = runtime.borrow(np.zeros(1))
                for delay in range(500):
                    try:
                        signal.setitimer(signal.ITIMER_REAL, 1e-4 + delay * 1e-6)
                        while True:
                            gear.get()
                    except KeyboardInterrupt:
                        runtime.submit(len, update(gear))
                        runtime.wait()""")

    def test_a_signal_handler_may_use_the_runtime_during_a_wait_but_not_close_it(self):
        self.assertEqual(self.output_of("""
            def handle(*_):
                print(other.get())
                try:
                    runtime.close()
                except gears.Error:
                    gate.set()
            signal.signal(signal.SIGALRM, handle)
            gate = threading.Event()
            with gears.Runtime(2) as runtime:
                other = runtime.borrow(np.ones(()))
                runtime.submit(lambda: (signal.alarm(1), gate.wait()))"""), "1.0\n")

    def test_ctrl_c_in_a_with_statement_cancels_what_has_not_started(self):
        self.assertEqual(self.output_of("""
            signal.signal(signal.SIGINT, signal.default_int_handler)
            started = []
            try:
                with gears.Runtime(2) as runtime:
                    for _ in range(1000):
                        runtime.submit(lambda: started.append(time.sleep(0.2)))
                    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            except KeyboardInterrupt:
                print(len(started) < 100)"""), "True\n")


class Straining(ScriptTest):
    def test_a_million_closures_with_many_names_take_no_more_memory_than_a_few(self):
        self.assertEqual(self.output_of("""
            import resource
            def peak_after(count):
                for index in range(count):
                    task = lambda total, own=[index] * 10: None
                    task.__qualname__ = f"task {index % 100000}"
                    runtime.submit(task, update(gear))
                runtime.wait()
                return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            with gears.Runtime(1) as runtime:
                gear = runtime.borrow(np.zeros(1))
                few = peak_after(20000)
                print(peak_after(1000000) - few < 16 << 10)"""), "True\n")

    def test_threads_may_use_and_close_everything_at_once(self):
        self.output_of("""
            import random
            sys.setswitchinterval(1e-5)
            def meddle(runtime, pool, seed):
                chance = random.Random(seed)
                def record(gear):
                    with runtime.record() as graph:
                        graph.submit(np.copyto, write(gear), 1)
                    runtime.replay(graph)
                steps = [lambda g: runtime.submit(np.copyto, reduce(g), 1), record,
                         lambda g: runtime.submit(np.negative, read(g), write(g)),
                         lambda g: runtime.submit(lambda _: 1 / 0, update(g)),
                         lambda g: runtime.submit(g.unsplit), gears.Gear.unsplit, gears.Gear.get,
                         lambda g: pool.extend(g.split(2)), lambda g: pool.append(g[:1]),
                         lambda g: pool.append(runtime.borrow(np.zeros((8, 8)))),
                         lambda g: pool.append(runtime.borrow(np.zeros(8))), gears.Gear.close,
                         lambda g: runtime.wait(), lambda g: pool.__delitem__(slice(-8))]
                for step in range(400):
                    try:
                        chance.choice(steps)(chance.choice(pool[-6:]))
                        if seed % 3 == 0 and step == 300:
                            runtime.close()
                    except (gears.Error, ValueError, ZeroDivisionError):
                        pass
            for start in range(0, 30, 3):
                runtime = gears.Runtime(2)
                pool = [runtime.borrow(np.zeros(8))]
                threads = [threading.Thread(target=meddle, args=(runtime, pool, start + index))
                           for index in range(3)]
                [thread.start() for thread in threads]
                [thread.join() for thread in threads]""")


if __name__ == "__main__":
    main()

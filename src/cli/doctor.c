#include "cli/doctor.h"

#include "base/save.h"
#include "base/tools.h"
#include "cli/card.h"
#include "engine/vector.h"
#include "frontend/build/compile.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum state { OK, ABSENT, BROKEN } state;

typedef struct examination {
    sb_arena *arena;
    sb_home home;
    const char *python;
    const char *packages; // a line for each: its name in lower case, a space and its version
    bool is_sound;
} examination;

#define TEXT(...) sb_arena_format(exam->arena, __VA_ARGS__)

static void say(examination *exam, state how, const char *thing, const char *found, const char *advice)
{
    static const char *const names[] = {[OK] = "ok", [ABSENT] = "absent", [BROKEN] = "broken"};
    printf("%-8s%-11s%s\n", names[how], thing, found);
    if (advice)
        printf("%19s%s\n", "", advice);
    fflush(stdout);
    exam->is_sound &= how != BROKEN;
}

typedef struct answer {
    bool has_succeeded;
    const char *text;
} answer;

static answer ask(examination *exam, const char *const *command)
{
    const char *log = TEXT("%s/answer", exam->home.folder);
    if (strchr(*command, '/') ? access(*command, X_OK) != 0 : !sb_find_on_path(exam->arena, *command))
        return (answer){false, ""};
    int status = sb_execute(command, log);
    return (answer){status == 0, sb_read(exam->arena, log, NULL)};
}

#define ASK(...) ask(exam, (const char *[]){__VA_ARGS__, NULL})

static const char *first_line(examination *exam, const char *text)
{
    return sb_arena_text(exam->arena, text, strcspn(text, "\n"));
}

// The rest of the line after `mark`, or NULL.
static const char *after(examination *exam, const char *text, const char *mark)
{
    const char *found = strstr(text, mark);
    return found ? first_line(exam, found + strlen(mark)) : NULL;
}

static void examine_own_files(examination *exam)
{
    static const struct {
        const char *path;
        bool is_loaded;
    } files[] = {
        {"libcuda.so.1", true},
        {"libcuda.so", true},
        {"libcudart.so.13", true},
        {"libsamebits-jitlink.so", true},
        {"samebits-replay", true},
        {"relay/libcuda.so.1"},
        {"hook/sitecustomize.py"},
        {"build/libsamebits-divert.so", true},
        {"../libsamebits.so", true},
        {"../../include/samebits.h"},
        {"../../share/samebits/fortran/samebits.f90"},
    };
    for (size_t i = 0; i < SB_COUNT(files); i++) {
        const char *path = TEXT("%s/%s", exam->home.libraries, files[i].path);
        answer loading = files[i].is_loaded ? ASK("/lib64/ld-linux-x86-64.so.2", "--list", path) : (answer){true};
        if (access(path, R_OK) || !loading.has_succeeded) {
            say(exam, BROKEN, "samebits",
                access(path, R_OK) ? TEXT("%s is missing", path) : first_line(exam, loading.text),
                "Install samebits again.");
            return;
        }
    }
    say(exam, OK, "samebits",
        TEXT(SB_VERSION ", %s, with its libraries in %s", exam->home.command, exam->home.libraries), NULL);
    if (access(TEXT("%s/relay/libsamebits-math.so", exam->home.libraries), R_OK))
        say(exam, ABSENT, "kernels",
            "samebits was built without nvcc, so it has none for --as cpu --on gpu or a GPU's arrays",
            "Install samebits again, with pip or with nvcc on PATH.");
}

static void examine_processor(examination *exam)
{
    bool is_quick = sb_has_vector_unit();
    say(exam, is_quick ? OK : ABSENT, "AVX2",
        is_quick ? "kernels run in vector code" : "kernels give the same bits without it, but more slowly", NULL);
}

static void examine_folders(examination *exam)
{
    const char *cache = sb_cache_folder(exam->arena);
    if (!cache)
        say(exam, ABSENT, "cache", "no folder can be written, so a .cu file is built afresh for each run",
            "Set XDG_CACHE_HOME to a folder that you can write to.");
    else if (sb_room_in(cache) < SB_ROOM_TO_COMPILE)
        say(exam, BROKEN, "cache", TEXT("%s is on a full disk", cache), "Make room there, or set XDG_CACHE_HOME.");
    else
        say(exam, OK, "cache", cache, NULL);
    const char *temporary = sb_folder_of(exam->arena, exam->home.folder);
    if (sb_room_in(temporary) < SB_ROOM_TO_COMPILE)
        say(exam, BROKEN, "TMPDIR", TEXT("%s is on a full disk", temporary), "Make room there, or set TMPDIR.");
    else
        say(exam, OK, "TMPDIR", temporary, NULL);
}

static const char *version_of(examination *exam, const char *package)
{
    return after(exam, exam->packages, TEXT("\n%s ", package));
}

static const char *pip(examination *exam, const char *words)
{
    return TEXT("%s -m pip %s", sb_quote(exam->arena, exam->python), words);
}

// Each script first takes the working folder off its path, where a file of the user's could hide a module.
#define SCRIPT "import sys; sys.path[:] = filter(None, sys.path)\n"

static void examine_python(examination *exam)
{
    static const char script[] = SCRIPT "import importlib.metadata, platform\n"
                                        "print('\\npython', platform.python_version())\n"
                                        "for each in importlib.metadata.distributions():\n"
                                        "    name = each.metadata.get('Name', '').lower().replace('_', '-')\n"
                                        "    print(name, each.metadata.get('Version'))\n";
    exam->python = sb_find_python(exam->arena, exam->home);
    exam->python = strchr(exam->python, '/') ? exam->python : sb_find_on_path(exam->arena, exam->python) ?: exam->python;
    exam->packages = ASK(exam->python, "-B", "-c", script).text;
    const char *version = version_of(exam, "python");
    if (version)
        say(exam, OK, "Python", TEXT("%s, %s", version, exam->python), NULL);
    else
        say(exam, ABSENT, "Python", "needed for .py files",
            "Activate your environment, or: sudo apt install python3-venv");
    if (version_of(exam, "numpy"))
        say(exam, OK, "NumPy", version_of(exam, "numpy"), NULL);
}

// Version numbers do not prove that a package works, so a kernel is run.
static void try_kernel(examination *exam, const char *thing, const char *found, const char *script, const char *advice)
{
    const char *guarded = TEXT(SCRIPT "try:\n%s"
                                      "except Exception as error:\n"
                                      "    sys.exit(f'trial: {type(error).__name__}: {error}')\n",
                               script);
    answer trial = ASK(exam->home.command, "run", "--on", "cpu", exam->python, "-c", guarded);
    if (trial.has_succeeded)
        say(exam, OK, thing, TEXT("%s; a kernel ran", found), NULL);
    else
        say(exam, BROKEN, thing,
            TEXT("%s; a kernel fails: %s", found, after(exam, trial.text, "trial: ") ?: first_line(exam, trial.text)),
            advice);
}

// `with_library` adds a kernel that calls the library, as the cures do, if this Python has the package.
static const char *numba_script(examination *exam, const char *package, bool with_library)
{
    static const char cured[] = "    import samebits\n"
                                "    def cured(x): x[0] = samebits.mul(x[0], 3)\n"
                                "    cuda.jit(cured)[1, 1](x)\n"
                                "    assert x[0] == 6\n";
    return TEXT("    import numpy\n"
                "    from %s import cuda\n"
                "    def double(x): x[0] *= 2\n"
                "    x = numpy.ones(1)\n"
                "    cuda.jit(double)[1, 1](x)\n"
                "    assert x[0] == 2\n%s",
                package, with_library && version_of(exam, "samebits") ? cured : "");
}

static void examine_numba(examination *exam)
{
    const char *mlir = version_of(exam, "numba-cuda-mlir");
    if (mlir)
        try_kernel(exam, "Numba", TEXT("numba-cuda-mlir %s", mlir), numba_script(exam, "numba_cuda_mlir", true),
                   pip(exam, "install 'numba-cuda-mlir[cu13]'"));
    const char *numba = version_of(exam, "numba"), *target = version_of(exam, "numba-cuda"),
               *numpy = version_of(exam, "numpy");
    const char *advice = pip(exam, "install 'numba-cuda[cu13]' 'numpy<2.5'");
    // With numba-cuda-mlir installed, plain Numba is only there for CPU code.
    if (mlir && (!numba || !target))
        return;
    if (!numba)
        say(exam, ABSENT, "Numba", "needed for kernels in Numba", advice);
    else if (target && numpy && strverscmp(target, "0.31") < 0 && strverscmp(numpy, "2.5") >= 0)
        say(exam, BROKEN, "Numba", TEXT("numba-cuda %s calls numpy.row_stack, which NumPy %s lacks", target, numpy),
            pip(exam, "install 'numpy<2.5'"));
    else
        try_kernel(exam, "Numba",
                   TEXT("%s, with %s", numba, target ? TEXT("numba-cuda %s", target) : "its built-in target"),
                   numba_script(exam, "numba", target), advice);
}

static void examine_cupy(examination *exam)
{
    static const char *const builds[] = {"cupy", "cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x"};
    static const char script[] = "    import cupy\n"
                                 "    assert (cupy.ones(1) * 2).item() == 2\n";
    sb_words found = {0};
    for (size_t i = 0; i < SB_COUNT(builds); i++)
        if (version_of(exam, builds[i]))
            SB_PUSH(exam->arena, found, builds[i]);
    const char *names = sb_words_join(exam->arena, found, " ");
    const char *advice = pip(exam, "install cupy-cuda13x 'cuda-toolkit[cudart,nvrtc]==13.*'");
    if (!found.count)
        say(exam, ABSENT, "CuPy", "needed for kernels in CuPy", advice);
    else if (found.count > 1)
        say(exam, BROKEN, "CuPy", TEXT("several builds overwrite each other's files: %s", names),
            TEXT("%s && %s", pip(exam, TEXT("uninstall %s", names)), advice));
    else
        try_kernel(exam, "CuPy", TEXT("%s %s", names, version_of(exam, names)), script, advice);
}

static void examine_nvcc(examination *exam)
{
    const char *nvcc = sb_find_nvcc(exam->arena, exam->home.command, exam->home.folder);
    const char *advice = pip(exam, "install " SB_NVCC_WHEELS);
    if (!nvcc) {
        say(exam, ABSENT, "nvcc", "that of CUDA 12 or 13 is needed for .cu files", advice);
        return;
    }
    const char *source = TEXT("%s/trial.cu", exam->home.folder),
               *text = "__global__ void trial(float *x) { *x *= 2; }\n";
    sb_write(source, "w", text, strlen(text));
    const char *found = TEXT("%s, %s", after(exam, ASK(nvcc, "--version").text, ", V") ?: "?", nvcc);
    answer trial = ASK(nvcc, "-arch=sm_90", "-cubin", source, "-o", TEXT("%s.cubin", source));
    if (trial.has_succeeded)
        say(exam, OK, "nvcc", TEXT("%s; a kernel compiled", found), NULL);
    else if (!sb_find_on_path(exam->arena, "g++"))
        say(exam, BROKEN, "nvcc", TEXT("%s; it needs a C++ compiler", found), "sudo apt install g++");
    else
        say(exam, BROKEN, "nvcc", TEXT("%s; a kernel fails: %s", found, first_line(exam, trial.text)),
            TEXT("Its parts must be of one release, which supports your GCC: %s", advice));
}

static void examine_ptxas(examination *exam)
{
    const char *chosen = getenv("SAMEBITS_PTXAS"),
               *ptxas = chosen ? chosen : sb_find_ptxas(exam->arena, exam->home.command);
    const char *version = ptxas && *ptxas ? after(exam, ASK(ptxas, "--version").text, ", V") : NULL;
    if (version)
        say(exam, OK, "ptxas", TEXT("%s, %s", version, ptxas), NULL);
    else
        say(exam, ptxas && *ptxas ? BROKEN : ABSENT, "ptxas",
            ptxas && *ptxas ? TEXT("%s does not run", ptxas)
                            : "it tells which multiplies a card fuses; under Numba, nvJitLink does",
            chosen ? "Unset SAMEBITS_PTXAS." : pip(exam, "install " SB_NVCC_WHEELS));
}

static void examine_fortran(examination *exam)
{
    answer version = ASK("gfortran", "-dumpfullversion");
    if (!version.has_succeeded) {
        say(exam, ABSENT, "gfortran", "needed for Fortran", "sudo apt install gfortran gcc-offload-nvptx");
        return;
    }
    say(exam, OK, "gfortran", TEXT("%s, %s", first_line(exam, version.text), sb_find_on_path(exam->arena, "gfortran")),
        NULL);
    const char *offload = first_line(exam, ASK("gfortran", "-print-prog-name=accel/nvptx-none/mkoffload").text);
    if (*offload == '/')
        say(exam, OK, "offloading", offload, NULL);
    else
        say(exam, ABSENT, "offloading", "gfortran needs GCC's offload compiler for OpenACC and OpenMP kernels",
            TEXT("sudo apt install gcc-%ld-offload-nvptx", strtol(version.text, NULL, 10)));
}

static void examine_mpi(examination *exam)
{
    answer version = ASK("mpirun", "--version");
    if (version.has_succeeded)
        say(exam, OK, "MPI", TEXT("%s, %s", first_line(exam, version.text), sb_find_on_path(exam->arena, "mpirun")),
            NULL);
    else
        say(exam, ABSENT, "MPI", "needed for MPI programs", "sudo apt install openmpi-bin libopenmpi-dev");
}

static void examine_card(examination *exam)
{
    sb_card_search card = sb_look_for_card(exam->arena, exam->home);
    if (card.driver)
        say(exam, OK, "driver", card.driver, NULL);
    if (card.lack)
        say(exam, ABSENT, card.driver ? "card" : "driver", TEXT("--on gpu needs %s", card.lack),
            "Nothing else does: kernels run on the CPU, with a card's bits.");
    else
        say(exam, OK, "card", TEXT("sm_%d; kernels run on it, unless you say --on cpu", card.gpu), NULL);
}

bool sb_examine_machine(sb_arena *arena, sb_home home)
{
    static void (*const steps[])(examination *) = {
        examine_own_files, examine_processor, examine_folders, examine_python, examine_numba, examine_cupy,
        examine_nvcc,      examine_ptxas,     examine_fortran, examine_mpi,    examine_card,
    };
    examination exam = {arena, home, .is_sound = true};
    for (size_t i = 0; i < SB_COUNT(steps); i++)
        steps[i](&exam);
    return exam.is_sound;
}

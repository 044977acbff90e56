// How kernels show the library's operations to `samebits why`. In a user's own build all of this compiles to nothing.
//
// For its experiments, samebits compiles each kernel a second time, with SB_TWIN set. In that reference build, SB_WHOLE
// adds a call that can replace the enclosing function, and SB_NOTED adds a call and continues. The calls are guarded by
// a condition that is false on a card. samebits makes it true, and treats each call as one operation.
#ifndef SAMEBITS_TWIN_H
#define SAMEBITS_TWIN_H

#define SB_TWIN_MARK 0x73616d6562697473ULL

#ifdef __CUDA_ARCH__

#ifndef SB_TWIN
#define SB_TWIN 0
#endif
// A constant, because under nvcc the reference build is made from preprocessed text.
enum { SB_IS_TWIN = SB_TWIN };

#define SB_IN_TWIN(then, name, arguments)                                                                              \
    if (SB_IS_TWIN) {                                                                                                  \
        extern __device__ decltype(name) name##_twin;                                                                  \
        unsigned long long mark;                                                                                       \
        asm("mov.u64 %0, %1;" : "=l"(mark) : "n"(SB_TWIN_MARK));                                                       \
        if (!mark)                                                                                                     \
            then name##_twin arguments;                                                                                \
    }

#else
#define SB_IN_TWIN(then, name, arguments) (void)0
#endif

#define SB_WHOLE(name, arguments) SB_IN_TWIN(return, name, arguments)
#define SB_NOTED(name, arguments) SB_IN_TWIN(, name, arguments)

#endif

// In LD_PRELOAD, this takes double from every OpenCL device: from its answers, and from its compiler.
#include <CL/cl.h>

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>

namespace {

// A loader that Python has opened is not among the libraries that RTLD_NEXT searches.
template <class Function>
Function* in_loader(const char* name) {
    return reinterpret_cast<Function*>(dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), name));
}

} // namespace

#define REAL(function) in_loader<decltype(function)>(#function)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info question, size_t room, void* answer,
                       size_t* size) {
    const cl_int status = REAL(clGetDeviceInfo)(device, question, room, answer, size);
    if (status != CL_SUCCESS || answer == nullptr)
        return status;
    constexpr std::string_view extension = "cl_khr_fp64";
    switch (question) {
    case CL_DEVICE_EXTENSIONS:
        if (char* const found = std::strstr(static_cast<char*>(answer), extension.data()))
            std::fill_n(found, extension.size(), ' ');
        break;
    case CL_DEVICE_DOUBLE_FP_CONFIG:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE: std::memset(answer, 0, room); break;
    default: break;
    }
    return status;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts,
                                     const size_t* lengths, cl_int* status) {
    std::string source;
    for (const char* prefix : {"double", "as_double", "convert_double"})
        for (const char* width : {"", "2", "3", "4", "8", "16"})
            for (const char* directive : {"#undef ", "#pragma GCC poison "})
                source.append(directive).append(prefix).append(width).append("\n");
    source += "#line 1\n";
    for (cl_uint i = 0; i < count; ++i)
        source.append(texts[i], lengths != nullptr && lengths[i] != 0 ? lengths[i] : std::strlen(texts[i]));
    const char* text = source.c_str();
    return REAL(clCreateProgramWithSource)(context, 1, &text, nullptr, status);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

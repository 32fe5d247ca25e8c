// SPDX-License-Identifier: MIT
// Spells a C type as Rust would, from what the compiler knows of it.
#pragma once

#include <string>
#include <type_traits>
#include <typeinfo>

template <class T> std::string describe();

template <class Result, class... Arguments> std::string signature(Result (*)(Arguments...))
{
	std::string list;

	((list += (list.empty() ? "" : ", ") + describe<Arguments>()), ...);
	return "fn(" + list + ")" + (std::is_void_v<Result> ? "" : " -> " + describe<Result>());
}

template <class T> std::string describe()
{
	using Target = std::remove_pointer_t<T>;

	if constexpr (std::is_function_v<Target>) {
		return signature(T());
	} else if constexpr (std::is_pointer_v<T>) {
		return (std::is_const_v<Target> ? "*const " : "*mut ") +
		       describe<std::remove_const_t<Target>>();
	} else if constexpr (std::is_array_v<T>) {
		return "[" + describe<std::remove_extent_t<T>>() + "; " +
		       std::to_string(std::extent_v<T>) + "]";
	} else if constexpr (std::is_void_v<T>) {
		return "c_void";
	} else if constexpr (std::is_arithmetic_v<T>) {
		return (std::is_floating_point_v<T> ? "f" :
			std::is_signed_v<T>	    ? "i" :
						      "u") +
		       std::to_string(8 * sizeof(T));
	} else {
		// A struct may be incomplete, but a pointer to it has a name, as
		// "P14pmutrace_error".
		std::string mangled = typeid(T *).name();

		return mangled.substr(mangled.find_first_not_of("P0123456789"));
	}
}

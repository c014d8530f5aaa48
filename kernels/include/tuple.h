// Tuple holds one item of each of some types. NVRTC has no standard library.
#pragma once

#include "include/portable.h"

template <class First, class... Rest> struct Tuple {
  First first;
  Tuple<Rest...> rest;

  template <int k> FXT_FN auto& at() const {
    if constexpr (k == 0) {
      return const_cast<Tuple*>(this)->first;
    } else {
      return rest.template at<k - 1>();
    }
  }

  template <class Visit> FXT_FN void each(Visit visit) const { visit(at<0>()), rest.each(visit); }
};

template <class Last> struct Tuple<Last> {
  Last first;

  template <int> FXT_FN auto& at() const { return const_cast<Tuple*>(this)->first; }
  template <class Visit> FXT_FN void each(Visit visit) const { visit(at<0>()); }
};

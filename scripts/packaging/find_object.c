/* glibc 2.35's _dl_find_object for any glibc, as far as GCC's unwinder uses it. */
#define _GNU_SOURCE
#include <link.h>

/* The start of glibc's struct dl_find_object. */
struct found {
  unsigned long long flags;
  void *start, *end, *link_map, *eh_frame;
};

struct search {
  ElfW(Addr) address;
  struct found *found;
};

static int visit(struct dl_phdr_info *object, size_t size, void *data) {
  struct search *search = data;
  void *eh_frame = 0;
  int holds = 0;
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
    ElfW(Addr) start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) holds = 1;
    if (segment->p_type == PT_GNU_EH_FRAME) eh_frame = (void *)start;
  }
  if (holds) *search->found = (struct found){.eh_frame = eh_frame};
  return holds;
}

/* Named apart, as newer headers declare it with their own struct. */
__attribute__((visibility("hidden"))) int find_object(void *, struct found *) __asm__("_dl_find_object");

int find_object(void *address, struct found *found) {
  struct search search = {(ElfW(Addr))address, found};
  return dl_iterate_phdr(visit, &search) ? 0 : -1;
}

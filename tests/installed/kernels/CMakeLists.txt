gears_embed_ptx(consumer least_ptx least.cu -lineinfo)
gears_embed_ptx(sibling least_ptx least.cu)

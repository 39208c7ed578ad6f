kernel void greet(global const uint *number)
{
    printf("hello %u\n", number ? *number : 0);
}

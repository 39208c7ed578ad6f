extern global int shared_total;
int elsewhere(int x);

kernel void calls(global int *out)
{
    *out = elsewhere(*out) + shared_total;
}

import os, json
class Params:
    cuts=31; bw=1.5; even=0.05; alpha=0.1; keep=1.0; lax=1.0; laxn=2000; pool=64; red=1
    member=.15; bbudget=3000; bpen=.1; bsteps=5; trim=.04; sub=.6; feat=.6; l2=2.; cap=1.5; seedevery=5
    rounds=200; np=.15; eta=.3; kp=.7; trounds=100; teta=.4
    mult=10; M=12000; true=.7; rw=.5; anyc=.7; swap=.3; interp=.5; jit=.05; both=False; tmax=8000; unit=.5
    budget=2000; rho=.5; defcost=1; rmax=.95; gpen=.5; gsteps=8; ssteps=6; mu=.003; mu2=0; mu3=0; guard=1.; seedalways=0; allk=4; trustfirst=0
    doubt=1; s0=.08; s1=0; l0=.4; l1=.1; kappa=.015; ka=.5; c0=5; kn=0; first=.5; firstn=5e-5; floor=.5; floorm=.25
    starts=[0]; pre=1; iters=3; over=1.; tries=3; refit=1; least=2.; least2=.5
    honest=0; kc=.8; floorm=.5; defcost=2; iters=1; kappa=.05; s0=.08
    lax=.3; mu2=.01; mu=.03; starts=[0,1,2]; jit=.09; bw=2.5; trounds=130; teta=.6; l2=1; true=.5; rw=.35; anyc=.5; swap=.2; interp=.3; mult=16; M=10000; honest=.5; bsteps=6; kappa=.04; kc=.7
    rw=.5; jit=.12; defk=1.1; capb=.01; realprice=0.; guard2=0; gcost=1; thin=3000; thinp=1; many=40; iters=2; pre=0
    fl=0; kn=.15; pre=1; iters=1; kappa=.038
P=Params()
